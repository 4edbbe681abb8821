"""Rough costs of the routes, by which an iteration is weighed against a factorisation.

The unit is one operation of a large matrix product in double precision. The costs are counted and
not timed, so that a busy machine takes the same route as an idle one.
"""

import math
from typing import Any

import numpy as np

from svmrepro.kernels import Points
from svmrepro.kernels.dense import DensePoints
from svmrepro.kernels.sparse import SparsePoints
from svmrepro.solvers.proximal.cholesky import suits_refinement
from svmrepro.solvers.proximal.task import ProximalTask

_READ = 25  # one number from main memory
_KERNEL_FORMULA = 70  # one kernel value from its inner product
_SPARSE_PRODUCT = 40  # one term of a sparse product


def kernel_entry(points: Points) -> float:
    """Computing one entry of K."""
    if isinstance(points, DensePoints):
        return _KERNEL_FORMULA + 2 * points.rows.shape[1]
    if isinstance(points, SparsePoints):
        return _KERNEL_FORMULA + 6 * float(np.mean(points.rows.ends - points.rows.starts))
    return 4 * _READ


def dense_kernel(points: Points, task: ProximalTask) -> float:
    """The dense route, apart from computing K, which an iteration does too."""
    if task.biased:
        return 4 / 3 * len(points) ** 3
    in_single = suits_refinement(points.diagonal(), 1 / (task.C * task.all_weights()))
    return len(points) ** 3 / (6 if in_single else 3) + 8 * _READ * len(points) ** 2


def factor(n_samples: int, entry: float, rank: int, precision: float = 1.0) -> float:
    """Building a preconditioner. Single precision counts as one half."""
    return n_samples * rank * (2 * rank * precision + entry + 12 * _READ)


def kernel_iteration(task: ProximalTask, entry: float, factor_size: float, room: float) -> float:
    """One iteration, with room for so many entries of K."""
    n_samples, n_targets = task.targets.shape
    entries, use = n_samples**2 / 2, _READ if n_targets == 1 else 3 * _READ + 4 * n_targets
    product = entries * use + max(0, entries - room) * entry
    return (1 + task.biased) * product + 2 * factor_size * use


def expected_iterations(task: ProximalTask, remainder: float) -> float:
    """How many a preconditioner needs that leaves out an eigenvalue this many times the ridge."""
    if task.biased:
        return 10 * (1 + remainder)
    return 5 * math.sqrt(1 + remainder)


def easy_kernel_iteration(points: Points, task: ProximalTask) -> float:
    """The whole iterative route on a problem that suits it."""
    entry, rank = kernel_entry(points), 512
    return factor(len(points), entry, rank) + 30 * kernel_iteration(
        task, entry, rank * len(points), math.inf
    )


def plain_fit(points: Points, task: ProximalTask) -> float:
    """A kernel fit at a typical C, by the cheaper route. An iteration is seldom at its quickest."""
    dense = dense_kernel(points, task) + kernel_entry(points) * len(points) ** 2 / 2
    return min(dense, 4 * easy_kernel_iteration(points, task))


def shared_fits(points: Points, task: ProximalTask) -> float:
    """The kernel fits at any number of Cs, from one reduction of the dense system to a band."""
    return (4 / 3 + task.biased) * len(points) ** 3 + kernel_entry(points) * len(points) ** 2


def direct_sparse(X: Any) -> float:
    """Forming and factorising the smaller of XᵀX and XXᵀ."""
    order = min(X.shape)
    return order**3 / 3 + 8 * _READ * order**2 + _SPARSE_PRODUCT * X.nnz**2 / max(X.shape)


def sparse_iteration(X: Any, task: ProximalTask) -> float:
    n_targets = task.targets.shape[1]
    vectors = (12 * X.shape[0] + X.shape[1]) * n_targets
    return _SPARSE_PRODUCT * X.nnz * (1.5 + n_targets / 2) + _READ * vectors
