# UPSVR that chooses its own C, and among the sweep's widths, by exact leave-one-out.
upsvr_cv:
  _target_: svmrepro.UPSVRCV
  C_parameter: null
