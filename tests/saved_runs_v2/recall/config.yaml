experiment: circles
dataset:
  name: file
  kind: file
  path: sets/patients.csv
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
  folds: 3
  scale: standard
kernel: {name: rbf, sigma2: null}
solver:
  svm_cv: {_target_: svmrepro.SVMCV, C_parameter: null}
  upsvm_cv: {_target_: svmrepro.UPSVMCV, C_parameter: null}
  psvm: {_target_: svmrepro.PSVM, C_parameter: C}
C: [1.0, 10.0]
repeats: 3
seed: 0
class_weight: null
metric: recall
