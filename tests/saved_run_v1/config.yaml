experiment: circles
dataset:
  name: circles
  kind: circles
  n_train: 20
  n_test: 200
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
  psvm: {_target_: svmrepro.PSVM, C_parameter: C}
  upsvm: {_target_: svmrepro.UPSVM, C_parameter: C}
C: [0.01, 1.0]
repeats: 3
seed: 0
class_weight: null
