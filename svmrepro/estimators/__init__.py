"""The solvers as scikit-learn classifiers: validate, solve, store, predict."""
