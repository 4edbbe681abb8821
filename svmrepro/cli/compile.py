"""`svmrepro compile`."""

from svmrepro.precompile import compile_all


def compile() -> int:
    print("Compiling whatever is not yet compiled. That takes up to a few minutes.", flush=True)
    compile_all()
    print("All solvers are compiled.")
    return 0
