# Least-squares regression whose intercept is free, as in UPSVM.
upsvr:
  _target_: svmrepro.UPSVR
  C_parameter: C
