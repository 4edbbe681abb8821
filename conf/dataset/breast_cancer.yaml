# Wisconsin diagnostic breast cancer: 569 rows, 30 features, two classes. From scikit-learn.
kind: bundled
source: breast_cancer
drop: []
folds: 10
scale: standard
