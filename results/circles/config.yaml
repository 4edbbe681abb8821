experiment: circles
dataset:
  name: circles
  kind: circles
  n_train: 400
  n_test: 1000
  balance: 0.5
  uniform_in: radius
  positive:
    center: [0.0, 0.0]
    radius: 1.0
  negative:
    center: [2.0, 0.0]
    radius: 0.5
kernel: {name: linear}
solver:
  smo: {_target_: svmrepro.SVM, C_parameter: C, working_set_size: 2}
  smo_platt: {_target_: svmrepro.SVM, C_parameter: C, selection: platt}
  psvm: {_target_: svmrepro.PSVM, C_parameter: C}
  upsvm: {_target_: svmrepro.UPSVM, C_parameter: C}
C: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0]
repeats: 100
seed: 0
class_weight: null
