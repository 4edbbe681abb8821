# SMO with Platt's heuristics, which the paper timed.
smo_platt:
  _target_: svmrepro.SVM
  C_parameter: C
  selection: platt
