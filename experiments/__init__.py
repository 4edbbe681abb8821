"""Studies and benchmarks of svmrepro. `internals` holds what they need beyond its public names."""
