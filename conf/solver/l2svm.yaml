# The large-margin SVM with squared slacks.
l2svm:
  _target_: svmrepro.SVM
  C_parameter: C
  p: 2
