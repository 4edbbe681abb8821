# Your own table or LIBSVM file. docs/data.md explains the keys.
kind: file
path: null
test_path: null
label: null
drop: []
categorical: []
folds: 10
scale: standard
missing: impute

# null means detected.
header: null
sep: null
decimal: null
encoding: null
sheet: null
