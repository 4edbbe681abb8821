"""Refusing a kernel that is not positive semi-definite, for which UPSVM has no minimum."""

import numpy as np
from scipy.linalg import lapack

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points

_SAMPLES_TESTED = 1024
# A negative eigenvalue counts from this share of the trace, above rounding in single precision.
_ROUNDING_OF_TRACE = 1e-6


def require_semi_definite(points: Points) -> None:
    """Test the kernel matrix of a random subset, which is indefinite only if the whole one is."""
    chosen = np.random.default_rng(0).permutation(len(points))[:_SAMPLES_TESTED]
    matrix = points[chosen].square()
    slack = _ROUNDING_OF_TRACE * np.abs(matrix.diagonal()).sum() + np.finfo(float).tiny
    matrix[np.diag_indices(len(matrix))] += slack
    if lapack.dpotrf(matrix.T, overwrite_a=1)[1] != 0:
        raise IllConditionedError(
            "The kernel is not positive semi-definite on these samples, so the least-squares "
            "problem has no minimum. Choose another kernel, or use SVC or SVR, which accept it."
        )
