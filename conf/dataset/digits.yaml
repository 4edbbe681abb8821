# Handwritten digits of 8 × 8 pixels: 1,797 rows, ten classes. From scikit-learn.
kind: bundled
source: digits
drop: []
folds: 10
scale: standard
