"""Blocks, products and diagonals of kernel matrices."""

from svmrepro.kernels.formulas import KERNELS, Kernel, kernel_class
from svmrepro.kernels.points import ColumnSource, Points
from svmrepro.kernels.preparation import expansion, offset_of, prepare, require_finite, shifted

__all__ = [
    "KERNELS",
    "ColumnSource",
    "Kernel",
    "Points",
    "expansion",
    "kernel_class",
    "offset_of",
    "prepare",
    "require_finite",
    "shifted",
]
