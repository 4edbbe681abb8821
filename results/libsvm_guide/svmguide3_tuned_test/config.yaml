experiment: circles
dataset:
  name: file
  kind: file
  path: svmguide3
  test_path: svmguide3.t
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
  gamma: [0.125]
solver:
  svm: {_target_: svmrepro.SVM, C_parameter: C}
C: [128.0]
repeats: 1
seed: 0
class_weight: null
