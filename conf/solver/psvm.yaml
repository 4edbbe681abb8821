# The proximal SVM, which penalises its intercept.
psvm:
  _target_: svmrepro.PSVM
  C_parameter: C
