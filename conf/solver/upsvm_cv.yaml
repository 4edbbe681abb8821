# UPSVM that chooses its own C, and among the sweep's widths, by exact leave-one-out.
upsvm_cv:
  _target_: svmrepro.UPSVMCV
  C_parameter: null
