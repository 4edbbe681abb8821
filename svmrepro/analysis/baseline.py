"""The score of always naming the largest class, against which a classifier must show its worth."""

from collections.abc import Mapping

from svmrepro.columns.metrics import ACCURACY, BALANCED_ACCURACY, Metric

# A score is about as good as the baseline if its lead is within both of these: a number of points,
# and a share of the way to a perfect score. The second spares a real gain on very unequal classes.
_MOST_POINTS, _MOST_SHARE = 5, 1 / 3


def baseline_score(metric: Metric, test_sizes: Mapping[str, int], largest: str) -> float | None:
    """Return the score on test sets with these class sizes, or None for an uncommon metric."""
    share, n_classes = test_sizes.get(largest, 0) / sum(test_sizes.values()), len(test_sizes)
    return {
        ACCURACY: 100 * share,
        BALANCED_ACCURACY: 100 * (share > 0) / n_classes,
        "f1_macro": 2 * share / (1 + share) / n_classes,
        "matthews_corrcoef": 0.0,
        **dict.fromkeys(("roc_auc", "roc_auc_ovr", "roc_auc_ovo"), 0.5),
    }.get(metric.column)


def is_about_as_good(metric: Metric, baseline: float, score: float) -> bool:
    room = metric.perfect - baseline
    return room > 0 and score - baseline <= min(_MOST_POINTS * metric.point, _MOST_SHARE * room)
