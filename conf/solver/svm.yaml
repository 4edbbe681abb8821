# The large-margin SVM with its defaults, which choose the fastest method.
svm:
  _target_: svmrepro.SVM
  C_parameter: C
