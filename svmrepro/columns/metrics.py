"""The scores by which a sweep can rank its settings, and how each is named and written."""

import math
from typing import NamedTuple

ACCURACY, BALANCED_ACCURACY = "accuracy", "balanced_accuracy"
# Every trial records these, in per cent. Any other metric is as scikit-learn's scorer gives it.
ACCURACIES = (ACCURACY, BALANCED_ACCURACY)

_WORDS = {"f1": "F1", "roc": "ROC", "auc": "AUC", "neg": "negative", "d2": "D²", "r2": "R²"}
_WORDS |= {"jaccard": "Jaccard index", "brier": "Brier", "rand": "Rand"}
_AVERAGES = ("macro", "micro", "weighted")
_NAMES = {"matthews_corrcoef": "Matthews correlation"}
_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard", "average_precision")
_UNBOUNDED = ("positive_likelihood_ratio", "mutual_info_score")


class Metric(NamedTuple):
    """A score, of which more is better. `column` is its column, and scikit-learn's name for it."""

    column: str

    @property
    def name(self) -> str:
        """For example "balanced accuracy" or "macro F1"."""
        words = sorted(self.column.split("_"), key=lambda word: word not in _AVERAGES)
        return _NAMES.get(self.column) or " ".join(_WORDS.get(word, word) for word in words)

    @property
    def unit(self) -> str:
        return "%" if self.column in ACCURACIES else ""

    @property
    def label(self) -> str:
        """The name with the unit, for a caption or a figure's axis."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def decimals(self) -> int:
        return 2 if self.unit else 4

    @property
    def point(self) -> float:
        """One percentage point, on this metric's scale."""
        return 1 if self.unit else 0.01

    @property
    def perfect(self) -> float:
        if self.column in _UNBOUNDED:
            return math.inf
        return 0 if self.column.startswith("neg_") else 100 * self.point

    @property
    def has_positive_class(self) -> bool:
        """Whether the score depends on which of two classes counts as positive."""
        return self.column in _OF_ONE_CLASS or self.column.endswith("likelihood_ratio")

    def number(self, score: float) -> str:
        """For example "97.50" or "0.9750". A missing score is a dash."""
        # Adding zero avoids "-0.00".
        rounded = round(score, self.decimals) + 0.0
        return f"{rounded:.{self.decimals}f}" if math.isfinite(score) else "–"

    def text(self, score: float) -> str:
        """The number with its unit."""
        return self.number(score) + self.unit
