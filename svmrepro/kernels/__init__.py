"""Blocks, products and diagonals of kernel matrices."""

from svmrepro.kernels.points import Kernel, Points
from svmrepro.kernels.preparation import expansion, offset_of, prepare, require_finite, shifted

__all__ = ["Kernel", "Points", "expansion", "offset_of", "prepare", "require_finite", "shifted"]
