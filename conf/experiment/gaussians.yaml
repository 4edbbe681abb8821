# @package _global_
# Table 4.
defaults:
  - override /dataset: gaussians
  - override /kernel: rbf

kernel:
  sigma2: 4
