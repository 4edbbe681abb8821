# exp(-gamma |x - z|^2) with gamma = 1 / (2 sigma2). null is the scale rule of scikit-learn.
name: rbf
sigma2: null
