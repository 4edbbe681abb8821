"""Our sweeps against a naive form of the algorithm in Platt's "Sequential Minimal Optimization"."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from svmrepro import SVM
from svmrepro.solvers.smo import platt

TOL = 1e-3


class NaivePlatt:
    """Works on α and b, recomputes every error, and draws its starting points as ours does.

    A step leaves its two samples with equal errors, so rounding often decides which sample is the
    farthest. That choice therefore uses our `gradients` after each step, once they are checked.
    """

    def __init__(self, K, y, C, gradients):
        self.K, self.y, self.C, self.gradients = K, y, C, gradients
        self.alpha, self.b, self.steps = np.zeros(len(y)), 0.0, 0

    def errors(self):
        return self.K @ (self.alpha * self.y) - self.b - self.y

    def is_free(self, k):
        return 0 < self.alpha[k] < self.C

    def snapped(self, a):
        return 0 if a < 1e-12 * self.C else self.C if a > (1 - 1e-12) * self.C else a

    def step(self, i, j, E):
        K, y, C, (old_i, old_j) = self.K, self.y, self.C, self.alpha[[i, j]]
        s = y[i] * y[j]
        low = max(0, old_j - old_i if s < 0 else old_j + old_i - C)
        high = min(C, C + old_j - old_i if s < 0 else old_j + old_i)
        if i == j or low == high:
            return False
        new_j = np.clip(old_j + y[j] * (E[i] - E[j]) / (K[i, i] + K[j, j] - 2 * K[i, j]), low, high)
        if abs(new_j - old_j) < TOL * (new_j + old_j + TOL):
            return False
        self.alpha[[i, j]] = self.snapped(old_i + s * (old_j - new_j)), self.snapped(new_j)
        b_i, b_j = self.errors()[[i, j]] + self.b
        self.b = b_i if self.is_free(i) else b_j if self.is_free(j) else (b_i + b_j) / 2
        self.steps += 1
        return True

    def examine(self, j):
        E, n = self.errors(), len(self.y)
        r = E[j] * self.y[j]
        if not ((r < -TOL / 2 and self.alpha[j] < self.C) or (r > TOL / 2 and self.alpha[j] > 0)):
            return False
        free = [k for k in range(n) if self.is_free(k)]
        ours = self.gradients[self.steps]
        assert abs(ours + self.b + E).max() < 1e-9
        farthest = (
            [max(free, key=lambda k: (ours[k] - ours[j]) * np.sign(E[j]))] if len(free) > 1 else []
        )
        everyone = np.roll(np.arange(n), -((self.steps * 2654435761 + j) % n))
        return any(
            self.step(i, j, E) for i in [*farthest, *filter(self.is_free, everyone), *everyone]
        )

    def solve(self):
        changed, over_all = 0, True
        while changed or over_all:
            changed = sum(
                self.examine(j) for j in range(len(self.y)) if over_all or self.is_free(j)
            )
            over_all = not over_all and not changed
        return self


@pytest.mark.filterwarnings("ignore:SVM saturated")
@pytest.mark.parametrize("C", [0.01, 1, 30])
@pytest.mark.parametrize("seed", range(4))
def test_the_sweeps_take_the_steps_of_the_pseudo_code(seed, C, monkeypatch):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1.0, 1.0], 40)
    X = rng.normal(size=(40, 2)) + y[:, None] / 2
    gradients, multipliers, sweep = [y], [], platt._sweep

    def one_search_at_a_time(state, *arguments):
        ended, steps, missing = sweep(state, *arguments[:-1], 1)
        if steps:
            gradients.append(state.gradient.copy())
            multipliers.append(state.beta.copy())
        return ended, steps, missing

    monkeypatch.setattr(platt, "_sweep", one_search_at_a_time)
    SVM(C=C, kernel="rbf", gamma=0.5, selection="platt", tol=TOL).fit(X, y)
    naive = NaivePlatt(rbf_kernel(X, gamma=0.5), y, C, gradients).solve()
    assert len(multipliers) == naive.steps
    assert multipliers[-1] == pytest.approx(naive.alpha * y, abs=1e-8 * C)
