# @package _global_
# Tables 2 and 3.
defaults:
  - override /dataset: circles
  - override /kernel: linear
