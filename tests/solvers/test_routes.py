"""Every formulation on every route that can take it, against an interior-point method."""

from functools import cache, partial
from itertools import combinations

import clarabel
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from svmrepro.kernels import Kernel
from svmrepro.solvers.smo import decomposition, solve
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import c_svc, epsilon_svr, nu_svc, nu_svr, one_class
from svmrepro.solvers.smo.train import train_classifier, train_function
from tests.reference import kernel_matrix

N, NU, EPSILON = 150, 0.31, 0.2
FORMULATIONS = {
    "C-SVC": c_svc,
    "L2": partial(c_svc, p=2),
    "hard margin": c_svc,
    "nu-SVC": partial(nu_svc, nu=NU),
    "SVR": partial(epsilon_svr, epsilon=EPSILON),
    "nu-SVR": partial(nu_svr, nu=NU),
    "one class": partial(one_class, nu=NU),
}
CLASSIFIERS, ONE_SIDED = list(FORMULATIONS)[:4], ["C-SVC", "L2", "hard margin", "one class"]
TAKES = {
    "own_rule": CLASSIFIERS[:3],
    "libsvm": [name for name in FORMULATIONS if name not in ("L2", "hard margin")],
    "linear": CLASSIFIERS[:2],
    "wide": ONE_SIDED,
    "stored": FORMULATIONS,
    "whole": FORMULATIONS,
    "working_sets": FORMULATIONS,
    "all_pairs": CLASSIFIERS,
}


def samples(name, n_classes):
    rng = np.random.default_rng(0)
    codes = np.arange(N) % n_classes
    X = rng.normal(size=(N, 4)) + (1.3 + 2 * (name == "hard margin")) * np.eye(4)[codes]
    C = {"hard margin": np.inf, "nu-SVC": 1, "nu-SVR": 2, "one class": 1}.get(name, 20)
    return X, codes, np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=N), C * rng.uniform(0.5, 2, N)


def reference(name, K, y, costs):
    """The decision values, from the dual in unsigned multipliers as the textbooks write it."""
    n = len(y)
    if name.endswith("SVR"):
        A, costs = np.hstack([np.eye(n), -np.eye(n)]), np.tile(costs, 2)
        linear = y @ A - EPSILON * (name == "SVR")
    else:
        A = np.eye(n) if name == "one class" else np.diag(y)
        linear = np.full(n, float(name in CLASSIFIERS[:3]))
    Q = A.T @ K @ A + np.diag(1 / costs) * (name == "L2")
    sums, totals = [A.sum(axis=0)], [NU * costs.sum() if name == "one class" else 0]
    if name.startswith("nu"):
        sums, totals = [*sums, np.ones(len(Q))], [0, NU * costs[:n].sum()]
    limits = [] if name in ("L2", "hard margin") else costs
    rows = np.vstack([*sums, -np.eye(len(Q)), np.eye(len(Q))[: len(limits)]])
    cones = [clarabel.ZeroConeT(len(sums)), clarabel.NonnegativeConeT(len(rows) - len(sums))]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_rel, settings.tol_gap_abs = False, 1e-12, 1e-12
    P, b = sparse.csc_matrix(np.triu(Q)), np.concatenate([totals, np.zeros(len(Q)), limits])
    result = clarabel.DefaultSolver(P, -linear, sparse.csc_matrix(rows), b, cones, settings).solve()
    assert "Solved" in str(result.status)
    return (K @ A @ result.x + result.z[0]) / (-result.z[1] if name == "nu-SVC" else 1)


@cache
def expected_values(name, kernel, n_classes):
    """For each function, the samples that it was fitted to and its values there."""
    X, codes, targets, costs = samples(name, n_classes)
    K = kernel_matrix(X, X, kernel, 0.5)
    if n_classes == 2:
        y = 2.0 * codes - 1 if name in CLASSIFIERS else targets
        return [(np.arange(N), reference(name, K, y, costs))]
    found = []
    for a, b in combinations(range(n_classes), 2):
        own = np.flatnonzero((codes == a) | (codes == b))
        y = np.where(codes[own] == a, 1.0, -1.0)
        found.append((own, reference(name, K[np.ix_(own, own)], y, costs[own])))
    return found


def test_the_table_below_names_every_route():
    assert set(TAKES) == {*solve.ROUTES, "all_pairs"}


@pytest.mark.parametrize("megabytes", [200, 0.05])
@pytest.mark.parametrize(("route", "name"), [(r, name) for r in TAKES for name in TAKES[r]])
def test_every_route_reaches_the_optimum(route, name, megabytes, monkeypatch):
    taken, choose = [], solve.choose_route
    monkeypatch.setattr(solve, "choose_route", lambda *a: taken.append(choose(*a)) or taken[-1])
    # So few samples then also go through shrinking, working sets and the block solver.
    monkeypatch.setattr(decomposition, "SMALL_PROBLEM", 40)
    monkeypatch.setattr(decomposition, "_SMALLEST_AUTOMATIC", 32)
    monkeypatch.setattr(decomposition, "LEAST_FOR_BLOCK", 32)
    monkeypatch.setattr(solve, "follows_libsvm", lambda *_: route == "libsvm")
    kernel, n_classes = "linear" if route == "linear" else "rbf", 2 + (route == "all_pairs")
    options = Options(
        working_set_size=2 if route == "own_rule" else None,
        tol=1e-7,
        cache_megabytes=200 if route in ("wide", "stored") else megabytes,
        libsvm_path=route == "libsvm",
        route=route,
    )
    X, codes, targets, costs = samples(name, n_classes)
    given = FORMULATIONS[name], Kernel(kernel, 0.5), X
    if name in CLASSIFIERS:
        solution = train_classifier(*given, codes, costs, options, pairwise=n_classes > 2)
    else:
        solution = train_function(*given, targets, costs, options)
    assert taken == ([] if route == "all_pairs" else [route])
    assert solution.certificate.kkt_gap <= 1e-7
    assert route == "libsvm" or not solution.warning
    beta, K = np.zeros((N, n_classes - 1)), kernel_matrix(X, X, kernel, 0.5)
    beta[solution.support] = solution.dual_coef
    for number, (own, values) in enumerate(expected_values(name, kernel, n_classes)):
        a, b = codes[own].min(), codes[own].max()
        multipliers = beta[own, np.where(codes[own] == a, b - 1, a)]
        ours = K[np.ix_(own, own)] @ multipliers + solution.intercept[number]
        assert_allclose(ours, values, atol=1e-4)
