# Wines of three cultivars: 178 rows, 13 features. From scikit-learn.
kind: bundled
source: wine
drop: []
folds: 10
scale: standard
