"""Training one estimator on one repeat, and measuring it."""
