# The unbiased proximal SVM, whose intercept is free.
upsvm:
  _target_: svmrepro.UPSVM
  C_parameter: C
