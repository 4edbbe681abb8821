"""The RBF kernel matrix at one γ from that at another: K(rγ) is K(γ) to the power r."""

import math
from itertools import pairwise

import numpy as np
from numpy import ndarray

from svmrepro.kernels.formulas import Kernel
from svmrepro.kernels.vectors import CUTOFF
from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import parallel_map, spans

# A power multiplies the relative rounding errors, so beyond this the matrix is computed afresh.
_LARGEST_POWER = 64


def powers(kernels: list[Kernel]) -> list[int]:
    """For each kernel, its power of the last one to be computed afresh. Those have a power of 1."""
    found = [1]
    for before, kernel in pairwise(kernels):
        ratio = min(kernel.gamma / before.gamma, 2 * _LARGEST_POWER)
        whole = kernel.is_rbf and ratio > 1.5 and math.isclose(ratio, round(ratio), rel_tol=5e-16)
        power = found[-1] * round(ratio)
        found.append(power if whole and power <= _LARGEST_POWER else 1)
    return found


def raise_entries(matrix: ndarray, power: int, out: ndarray) -> None:
    """Raise each entry to a whole power from 2. `out` may be the matrix itself."""

    def fill(rows: slice) -> None:
        _raise(matrix[rows], power, np.empty(len(matrix)), out[rows])

    list(parallel_map(fill, spans(len(matrix), max(1, 2**20 // len(matrix)))))


@compiled
def _raise(band: ndarray, power: int, base: ndarray, out: ndarray) -> None:
    least, highest_bit = math.exp(CUTOFF / power), 1
    while 2 * highest_bit <= power:
        highest_bit *= 2
    for row in range(len(band)):
        source, target, bit = band[row], out[row], highest_bit // 2
        for k in range(len(base)):
            base[k] = source[k] if source[k] > least else 0.0
        for k in range(len(base)):
            target[k] = base[k] * base[k] * (base[k] if power & bit else 1.0)
        while bit := bit // 2:
            for k in range(len(base)):
                target[k] *= target[k] * (base[k] if power & bit else 1.0)
