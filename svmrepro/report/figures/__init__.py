"""Figures. Each function returns a finished `Picture`."""
