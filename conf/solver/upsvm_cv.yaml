# UPSVM that chooses its own C by exact leave-one-out.
upsvm_cv:
  _target_: svmrepro.UPSVMCV
  C_parameter: null
