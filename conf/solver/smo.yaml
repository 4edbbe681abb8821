# Sequential minimal optimisation with second-order pair selection.
smo:
  _target_: svmrepro.SVM
  C_parameter: C
  working_set_size: 2
