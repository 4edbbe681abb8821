"""Sequential minimal optimisation, for every large-margin model.

A fit starts in `train.py`. A function of `formulations.py` poses a `Problem`, `solve.py` chooses
its route, the steps of `pairs.py` and `newton.py` improve it, and `certificate.py` judges the end.
"""
