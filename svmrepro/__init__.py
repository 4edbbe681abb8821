"""Proximal and large-margin support vector classifiers with the scikit-learn interface."""
