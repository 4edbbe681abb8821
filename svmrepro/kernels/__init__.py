"""Blocks, products and diagonals of kernel matrices."""

from svmrepro.kernels.formulas import KERNELS, Kernel, kernel_class
from svmrepro.kernels.points import Points
from svmrepro.kernels.preparation import Centers, offset_of, prepare, require_finite, shifted

__all__ = [
    "KERNELS",
    "Centers",
    "Kernel",
    "Points",
    "kernel_class",
    "offset_of",
    "prepare",
    "require_finite",
    "shifted",
]
