experiment: circles
dataset:
  name: file
  kind: file
  path: svmguide1
  test_path: null
  encoding: null
  sep: null
  decimal: null
  label: null
  sheet: null
  drop: []
  categorical: []
  header: null
  missing: impute
  folds: 5
  scale: minmax
kernel:
  name: rbf
  sigma2: null
  gamma: [2.0]
solver:
  svm: {_target_: svmrepro.SVM, C_parameter: C}
C: [2.0]
repeats: 100
seed: 0
class_weight: null
