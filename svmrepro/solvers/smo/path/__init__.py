"""One binary classifier at many values of C, each solved from the solution before it.

`solve.py` is the entry. On a stored kernel matrix it runs `along_c.py`, which solves each C by the
rounds of `rounds.py`. Without one it runs `blocks.py`.
"""
