# The general decomposition method, on working sets larger than a pair.
decomposition:
  _target_: svmrepro.SVM
  C_parameter: C
  selection: max_violating
  working_set_size: 64
