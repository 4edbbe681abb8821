"""Runs a sweep: plan the trials, train them on workers, store and save the results."""
