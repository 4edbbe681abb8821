"""The algorithms: arrays in, `Solution` out."""
