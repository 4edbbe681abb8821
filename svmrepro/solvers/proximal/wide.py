"""The route for linear problems with more features than samples: w is a sum of samples."""

from typing import Any

import numpy as np
from scipy import sparse

from svmrepro.kernels import Kernel, offset_of, prepare, shifted
from svmrepro.solvers.proximal.dual import solve_dual
from svmrepro.solvers.proximal.task import FAILED, ROUNDING, Fit, Task, worst


def solve_wide(X: Any, task: Task) -> Fit:
    """Solve the dual problem with the linear kernel."""
    if task.biased:
        # ½b² is the loss of one more sample, at the origin, with target 0 and weight 1/C.
        X = sparse.vstack([X, 0 * X[:1]], "csr") if sparse.issparse(X) else np.vstack([X, 0 * X[0]])
        targets = np.vstack([task.targets, 0 * task.targets[0]])
        task = task._replace(targets=targets, weights=np.append(task.all_weights(), 1 / task.C))
    points, offset = prepare(Kernel("linear"), X), offset_of(X)
    typical = np.sort(points.diagonal())[len(points) // 2]
    if (dual := solve_dual(points, task, constant=typical / len(points))) is FAILED:
        return FAILED
    w = shifted(X, offset).T @ dual.coef
    error = dual.error + ROUNDING * worst(np.abs(offset) @ np.abs(w))
    return Fit(w, dual.intercept - offset @ w, error)
