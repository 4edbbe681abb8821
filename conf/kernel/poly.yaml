# (gamma x.z + coef0)^degree, with gamma as for rbf.
name: poly
sigma2: null
degree: 3
coef0: 0
