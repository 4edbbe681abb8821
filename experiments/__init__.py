"""Studies and benchmarks that use svmrepro's public interface. Nothing imports them."""
