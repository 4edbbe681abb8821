"""The one rule that ranks settings and solvers, in `tune`, a sweep, a study and `fit`.

The higher mean score wins. A candidate that failed on any fold ranks below all that did not, and
one without a score ranks last. No other status changes a rank.
"""

import numpy as np
from numpy.typing import ArrayLike

# Equal scores must tie, although they were summed in another order.
DECIMALS = 9
TIE = 10.0**-DECIMALS


def ranks(scores: ArrayLike, failed: ArrayLike = False) -> np.ndarray:
    """Rank from 1, the best. Those that tie share their mean rank."""
    tiers, values = _standing(scores, failed)
    keys = np.column_stack([tiers, -values.round(DECIMALS)])
    _, places, counts = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places.ravel()]


def winners(scores: ArrayLike, failed: ArrayLike = False) -> np.ndarray:
    """The positions of all that share the best rank."""
    ranked = ranks(scores, failed)
    return np.flatnonzero(ranked == ranked.min())


def leads(scores: ArrayLike, failed: ArrayLike) -> np.ndarray:
    """The first row's scores minus the second's, or ±∞ where only one of them failed."""
    (tier, other_tier), (value, other) = _standing(scores, failed)
    gaps = (value - other).round(DECIMALS)
    return np.select([tier < other_tier, tier > other_tier], [np.inf, -np.inf], gaps)


def _standing(scores: ArrayLike, failed: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's tier (0 if sound, 1 after a failure, 2 without a score) and its score."""
    values = np.asarray(scores, float)
    missing = ~np.isfinite(values)
    return np.where(missing, 2, np.asarray(failed, int)), np.where(missing, 0, values)
