"""Solvers for the linear SVM that keep the weight vector w, and so need no kernel matrix."""
