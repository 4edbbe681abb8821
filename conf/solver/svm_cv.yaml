# The large-margin SVM that chooses its own C and gamma by cross-validation.
svm_cv:
  _target_: svmrepro.SVMCV
  C_parameter: null
