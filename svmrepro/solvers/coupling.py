"""LIBSVM's probabilities: a sigmoid for each pair of classes, and the coupling of the pairs.

The sigmoids follow Lin, Lin and Weng, "A note on Platt's probabilistic outputs for support vector
machines". The coupling is the second method of Wu, Lin and Weng, "Probability estimates for
multi-class classification by pairwise coupling".
"""

import math

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_sum

# No pair's probability comes nearer to 0 or 1 than 1e-7.
_LARGEST_LOG_ODDS = math.log(1e7 - 1)
_SMALL_GRADIENT = 1e-5


def fit_sigmoids(values: ndarray, codes: ndarray, weights: ndarray | None) -> ndarray:
    """`probA_` and `probB_`, from the held-out values of each sample in the pairs of its class.

    Only the ratios of the weights matter.
    """
    order, sizes = codes.argsort(kind="stable"), np.bincount(codes)
    weights = np.ones(len(codes)) if weights is None else weights[order] / weights.max()
    edges = np.concatenate([[0], sizes.cumsum()])
    # Platt's targets move towards 1/2 where a class has few samples. With unequal weights, the
    # samples count as Kish's effective sample size.
    shares = weights / np.repeat(np.add.reduceat(weights, edges[:-1]), sizes)
    doubts = 1 / (1 / np.add.reduceat(shares**2, edges[:-1]) + 2)
    by_opponent = np.ascontiguousarray(_first_class_positive(values, len(sizes))[order].T)
    sigmoids = np.empty((2, len(sizes) * (len(sizes) - 1) // 2))
    _fit_pairs(by_opponent, weights, edges, doubts, np.empty((3, 2 * sizes.max())), sigmoids)
    return sigmoids


def couple(values: ndarray, A: ndarray, B: ndarray, n_classes: int) -> ndarray:
    """The probability of each class, from the values of all pairs."""
    log_odds = A * _first_class_positive(values, n_classes) + B
    odds = np.exp(np.minimum(np.maximum(log_odds, -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS))
    of_first = 1 / (1 + odds)
    coupled = np.full((len(values), n_classes), 1 / n_classes)
    scratch = np.empty((n_classes, n_classes)), np.empty(n_classes)
    _couple(np.ascontiguousarray(of_first), *scratch, coupled)
    return coupled


def _first_class_positive(values: ndarray, n_classes: int) -> ndarray:
    """LIBSVM's signs, which scikit-learn reverses for two classes."""
    return -values if n_classes == 2 else values


@compiled
def _fit_pairs(
    values: ndarray, weights: ndarray, edges: ndarray, doubts: ndarray, work: ndarray, out: ndarray
) -> None:
    """Gather the values, targets and weights of each pair into `work`, and fit its sigmoid."""
    pair = 0
    for first in range(len(doubts)):
        for second in range(first + 1, len(doubts)):
            size = 0
            for own, row, target in (
                (first, second - 1, 1 - doubts[first]),
                (second, first, doubts[second]),
            ):
                for k in range(edges[own], edges[own + 1]):
                    work[0, size], work[1, size], work[2, size] = values[row, k], target, weights[k]
                    size += 1
            out[0, pair], out[1, pair] = _sigmoid(work[0][:size], work[1][:size], work[2][:size])
            pair += 1


@compiled
def _sigmoid(values: ndarray, targets: ndarray, weights: ndarray) -> tuple[float, float]:
    """Fit 1 / (1 + exp(A·value + B)) to the targets, by Newton's method with backtracking."""
    total = mean_target = 0.0
    for k in range(len(values)):
        total, mean_target = total + weights[k], mean_target + weights[k] * targets[k]
    constant = math.log((total - mean_target) / mean_target)
    for k in range(len(values)):
        weights[k] *= len(values) / total
    A, B = 0.0, constant
    loss, slope_A, slope_B, step_A, step_B = _newton_terms(values, targets, weights, A, B)
    for _ in range(100):
        if max(abs(slope_A), abs(slope_B)) < _SMALL_GRADIENT:
            break
        length, descent = 1.0, slope_A * step_A + slope_B * step_B
        while length > 1e-10:
            next_A, next_B = A + length * step_A, B + length * step_B
            trial = _newton_terms(values, targets, weights, next_A, next_B)
            if trial[0] < loss + 1e-4 * length * descent:
                break
            length /= 2
        else:
            break
        A, B = next_A, next_B
        loss, slope_A, slope_B, step_A, step_B = trial
    # By chance, few held-out values can favour the wrong class. That must not reverse the model.
    return (A, B) if A < 0 else (0.0, constant)


@compiled
def _newton_terms(
    values: ndarray, targets: ndarray, weights: ndarray, A: float, B: float
) -> tuple[float, float, float, float, float]:
    """The cross-entropy, its gradient in A and B, and Newton's step in them."""
    loss = slope_A = slope_B = mixed = 0.0
    curve_A = curve_B = 1e-12
    for k in range(len(values)):
        value, z = values[k], A * values[k] + B
        small = math.exp(-abs(z))
        loss += weights[k] * (targets[k] * z + max(-z, 0.0) + math.log(1 + small))
        probability = (small if z > 0 else 1.0) / (1 + small)
        error = weights[k] * (targets[k] - probability)
        curve = weights[k] * small / (1 + small) ** 2
        slope_A, slope_B = slope_A + error * value, slope_B + error
        curve_A, mixed, curve_B = curve_A + curve * value**2, mixed + curve * value, curve_B + curve
    determinant = curve_A * curve_B - mixed**2
    step_A = (mixed * slope_B - curve_B * slope_A) / determinant
    return loss, slope_A, slope_B, step_A, (mixed * slope_A - curve_A * slope_B) / determinant


@compiled_sum
def _couple(of_first: ndarray, Q: ndarray, Qp: ndarray, coupled: ndarray) -> None:
    """Minimise Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² = pᵀQp over Σp = 1, class by class, to LIBSVM's tolerance."""
    n_classes = len(Qp)
    for row in range(len(coupled)):
        p, pair = coupled[row], 0
        for i in range(n_classes):
            Q[i, i] = 0.0
        for i in range(n_classes):
            for j in range(i + 1, n_classes):
                r = of_first[row, pair]
                Q[i, i] += (1 - r) ** 2
                Q[j, j] += r**2
                Q[i, j] = Q[j, i] = r * (r - 1)
                pair += 1
        for _ in range(max(100, n_classes)):
            pQp = violation = 0.0
            for i in range(n_classes):
                product, own = 0.0, Q[i]
                for j in range(n_classes):
                    product += own[j] * p[j]
                Qp[i] = product
                pQp += p[i] * product
            for i in range(n_classes):
                violation = max(violation, abs(Qp[i] - pQp))
            if violation < 0.005 / n_classes:
                break
            for i in range(n_classes):
                own = Q[i]
                change = (pQp - Qp[i]) / own[i]
                scale = 1 / (1 + change)
                pQp = (pQp + change * (change * own[i] + 2 * Qp[i])) * scale**2
                p[i] += change
                for j in range(n_classes):
                    Qp[j] = (Qp[j] + change * own[j]) * scale
                    p[j] *= scale
