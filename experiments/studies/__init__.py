"""Short studies of the two papers' remaining claims. Run them with `make studies`."""
