# @package _global_
# Table 4 on the plain reading of Example 2.
defaults:
  - override /dataset: gaussians_as_printed
  - override /kernel: rbf

kernel:
  sigma2: 4
