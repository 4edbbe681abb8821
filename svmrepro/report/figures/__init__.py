"""Figures. Each function returns a finished `Picture`, or None if the sweep has nothing for it."""
