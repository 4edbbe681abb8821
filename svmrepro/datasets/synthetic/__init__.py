"""Data sets that are drawn from a known distribution."""
