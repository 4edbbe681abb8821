"""Single rows of a kernel matrix, for compiled code."""

from numpy import ndarray

from svmrepro.kernels.dense import dense_row
from svmrepro.kernels.points import BLOCK, MATRIX, RowSource
from svmrepro.kernels.precomputed import pick
from svmrepro.runtime.compiled import compiled_inner, inlined


@compiled_inner
def compute_row(fields: tuple, sample: int, start: int, out: ndarray) -> None:
    """Write K between one sample and those from `start` on into `out`, from a `RowSource`."""
    source = RowSource(*fields)
    values, positions = source.values, source.positions
    if source.kind == MATRIX:
        pick(values[positions[sample]], positions[start : start + len(out)], out)
    elif source.kind != BLOCK:
        dense_row(source, sample, start, out)
    elif start >= positions[1]:
        copy(values[sample - positions[0]][start - positions[1] :], out)
    else:
        copy(values[start - positions[0] :, sample - positions[1]], out)


@inlined
def copy(source: ndarray, target: ndarray) -> None:
    """Fill `target` from the start of `source`. A slice assignment would create an array."""
    for k in range(len(target)):
        target[k] = source[k]
