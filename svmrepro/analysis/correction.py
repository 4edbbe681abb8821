"""Corrects the optimistic bias of a best setting's score, without training again.

The method is that of Tsamardinos, Greasidou and Borboudakis, "Bootstrapping the out-of-sample
predictions for efficient and accurate cross-validation". It resamples whole units of test rows,
which are folds, repeats or parts of a test set. A setting is chosen on a bootstrap sample of the
units, and scored on the units that the sample left out.
"""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from svmrepro.columns.axes import setting_columns
from svmrepro.columns.ranking import TIE

_RESAMPLES = 500


def corrected_trials(
    trials: pd.DataFrame,
    rivals: pd.DataFrame,
    scores: Sequence[str],
    parts: pd.DataFrame | None,
    folds: int | None,
) -> pd.DataFrame | None:
    """The best setting's trials with corrected scores, or None if there are too few units.

    Parameters
    ----------
    rivals : DataFrame
        The settings of one solver that could have been chosen, with the best first.
    scores : sequence of str
        The columns to correct. The first made the choice.
    parts : DataFrame or None
        The trials' scores on parts of the test rows. Without it, each repeat is a unit.
    folds : int or None
        The number of folds in a shuffle, or None if every repeat has new test rows.
    """
    places = rivals[setting_columns(rivals)].assign(place_=range(len(rivals)))
    own = trials.merge(places.iloc[:1]).drop(columns="place_")
    if len(rivals) == 1:
        return own
    unit = "repeat" if parts is None else "part"
    table = (
        (trials if parts is None else parts).merge(places).groupby([unit, "place_"])[list(scores)]
    )
    means = table.mean().unstack("place_")
    means = means[means[scores[0]].notna().all(axis=1)]
    values = means.to_numpy(float).reshape(len(means), len(scores), len(rivals))
    rounds = means.index // folds if folds and parts is None else np.zeros(len(means))
    gains = np.full(values.shape[:2], np.nan)
    for together in (rounds == one for one in np.unique(rounds)):
        if together.sum() > 1:
            gains[together] = _gains(values[together])
    if np.isnan(gains).all():
        return None
    by_unit = pd.DataFrame(gains, means.index, list(scores))
    for score in scores:
        gain = own["repeat"].map(by_unit[score]) if parts is None else by_unit[score].mean()
        own[score] += np.nan_to_num(gain)
    # The bias is never negative, so a corrected score must not exceed the plain mean.
    own[scores[0]] -= max(0, own[scores[0]].mean() - rivals[scores[0]].iloc[0])
    return own


def _gains(values: np.ndarray) -> np.ndarray:
    """For each unit and score: the score of the settings chosen without it, minus the best's.

    `values` has the shape (units, scores, settings).
    """
    weights = _resamples(len(values))
    means = weights @ values[:, 0] / len(values)
    # Settings that tie share the choice.
    chosen = means >= means.max(axis=1, keepdims=True) - TIE
    shares = (weights == 0).T @ (chosen / chosen.sum(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return np.einsum("us,ucs->uc", shares, values - values[:, :, :1])


@functools.lru_cache(maxsize=4)
def _resamples(n_units: int) -> np.ndarray:
    """How often each bootstrap sample draws each unit. NumPy never changes this generator."""
    return np.random.RandomState(0).multinomial(n_units, np.ones(n_units) / n_units, _RESAMPLES)
