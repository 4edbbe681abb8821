# Example 2 with the covariance 0.5 I that our copy of the paper prints for class 1.
defaults: [gaussians, _self_]

positive:
  - {weight: 1, mean: [0, 0], covariance: 0.5}
