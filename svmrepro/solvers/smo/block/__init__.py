"""The block solver, for problems that need many steps, as at a large C.

It works on a compact copy of the part of K near the margin, usually in single precision, and keeps
its Newton factor from step to step. `solve.py` is the entry.
"""
