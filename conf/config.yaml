defaults:
  - _self_
  - dataset: circles
  - kernel: linear
  - solver: [smo, psvm, upsvm]
  - experiment: circles

C: [1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1, 10, 100]
repeats: 100
seed: 0
class_weight: null
grid: {}
metric: null
control: null
raw: null
tune: null
train_size: null

# Where and how to run. None of these changes a result.
output: null
published: null
resume: true
n_jobs: -1
backend: local
scheduler: null
timeout: null
