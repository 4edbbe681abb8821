experiment: circles
dataset:
  name: signals
  kind: file
  path: sets/signals
  test_path: sets/signals.t
  encoding: null
  sep: null
  decimal: null
  label: null
  sheet: null
  drop: []
  categorical: []
  header: null
  missing: impute
  folds: 3
  scale: standard
kernel:
  name: rbf
  sigma2: null
  gamma: [0.1, 1.0]
solver:
  svm: {_target_: svmrepro.SVM, C_parameter: C}
  upsvm: {_target_: svmrepro.UPSVM, C_parameter: C}
C: [1.0, 10.0]
repeats: 1
seed: 0
class_weight: null
tune: 3
