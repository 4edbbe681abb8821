experiment: gaussians
dataset:
  name: gaussians
  kind: gaussians
  n_train: 400
  n_test: 1000
  balance: 0.5
  positive:
  - weight: 1.0
    mean: [0.0, 0.0]
    covariance: 1.0
  negative:
  - weight: 1.0
    mean: [2.0, 0.0]
    covariance: 4.0
kernel:
  name: rbf
  sigma2: [4.0]
solver:
  smo: {_target_: svmrepro.SVM, C_parameter: C, working_set_size: 2}
  smo_platt: {_target_: svmrepro.SVM, C_parameter: C, selection: platt}
  psvm: {_target_: svmrepro.PSVM, C_parameter: C}
  upsvm: {_target_: svmrepro.UPSVM, C_parameter: C}
C: [0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0]
repeats: 100
seed: 0
class_weight: null
