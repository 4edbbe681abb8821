experiment: circles
dataset:
  name: file
  kind: file
  path: svmguide1
  test_path: svmguide1.t
  encoding: null
  sep: null
  decimal: null
  label: null
  sheet: null
  drop: []
  categorical: []
  header: null
  missing: impute
  folds: 10
  scale: minmax
kernel:
  name: rbf
  sigma2: null
  gamma: [0.25]
solver:
  svm: {_target_: svmrepro.SVM, C_parameter: C}
C: [1.0]
repeats: 1
seed: 0
class_weight: null
