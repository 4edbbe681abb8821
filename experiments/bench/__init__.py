"""Our solvers against their peers, and the cost of the harness."""
