"""Fitting and predicting on Dask arrays. Import this only for such input: Dask is optional."""
