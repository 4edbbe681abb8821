# The progress of diabetes after a year: 442 rows, 10 features, for regression. From scikit-learn.
kind: bundled
source: diabetes
drop: []
folds: 10
scale: standard
