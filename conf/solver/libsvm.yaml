# LIBSVM, through scikit-learn.
libsvm:
  _target_: sklearn.svm.SVC
  C_parameter: C
