experiment: circles
dataset:
  name: file
  kind: file
  path: numbered.csv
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
kernel: {name: linear}
solver:
  upsvm: {_target_: svmrepro.UPSVM, C_parameter: C}
C: [1.0]
repeats: 3
seed: 0
class_weight: null
