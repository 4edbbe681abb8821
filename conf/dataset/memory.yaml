# A DataFrame or arrays that a Python program passes to svmrepro.run. docs/data.md explains the keys.
kind: memory
label: null
drop: []
categorical: []
folds: 10
scale: standard
missing: impute
