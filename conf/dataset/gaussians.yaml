# Example 2. The covariance I of class 1 gives the paper's Bayes accuracy of 81.51%.
kind: gaussians
n_train: 400
n_test: 1000
balance: 0.5
positive:
  - {weight: 1, mean: [0, 0], covariance: 1}
negative:
  - {weight: 1, mean: [2, 0], covariance: 4}
