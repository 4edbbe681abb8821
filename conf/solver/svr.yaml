# Support vector regression, with errors below epsilon ignored.
svr:
  _target_: svmrepro.SVR
  C_parameter: C
