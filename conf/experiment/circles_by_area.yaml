# @package _global_
# Tables 2 and 3 on the plain reading of Example 1.
defaults:
  - override /dataset: circles_by_area
  - override /kernel: linear
