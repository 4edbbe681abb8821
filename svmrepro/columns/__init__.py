"""The vocabulary of the result tables: their axes, their cells and their metrics."""
