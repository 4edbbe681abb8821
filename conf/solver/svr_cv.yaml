# Support vector regression that chooses its own C, epsilon and gamma by cross-validation.
svr_cv:
  _target_: svmrepro.SVRCV
  C_parameter: null
