# exp(-gamma |x - z|^2) with gamma = 1 / (2 sigma2). null is the scale rule of scikit-learn.
# kernel.gamma may be given in place of sigma2.
name: rbf
sigma2: null
