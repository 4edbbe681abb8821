"""The scores by which a sweep can rank its settings, and how each is named and written."""

import math
import re
from typing import Any, NamedTuple

ACCURACY, BALANCED_ACCURACY = "accuracy", "balanced_accuracy"
# Every trial records these, in per cent. Any other metric is as scikit-learn's scorer gives it.
ACCURACIES = (ACCURACY, BALANCED_ACCURACY)

# Errors by their usual names. Their columns hold them negated, as scikit-learn's scorers do.
ERRORS = {
    "rmse": "neg_root_mean_squared_error",
    "mse": "neg_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "log_loss": "neg_log_loss",
}

_WORDS = {"f1": "F1", "roc": "ROC", "auc": "AUC", "d2": "D²", "r2": "R²"}
_WORDS |= {"jaccard": "Jaccard index", "brier": "Brier", "rand": "Rand"}
_AVERAGES = ("macro", "micro", "weighted")
_NAMES = {"matthews_corrcoef": "Matthews correlation"}
_NAMES |= {ERRORS[name]: name.upper() for name in ("rmse", "mse", "mae")}
_OF_ONE_CLASS = ("f1", "precision", "recall", "specificity", "jaccard", "average_precision")
_UNBOUNDED = ("positive_likelihood_ratio", "mutual_info_score")
# The other columns of the tables, whose names a user's metric may not take.
_TAKEN = re.compile(
    r"solver|dataset|C|sigma2|gamma|repeat|status|error|machine|edge|rank|marked|paper|verdict|"
    r"positive|train_(accuracy|size)|part|b|w\d+|(n|chosen|param|time|var|baseline)_.*|(.*_)?(se|sd|seconds(_low|_high)?)"
)


def is_free_name(name: object) -> bool:
    return bool(
        isinstance(name, str) and re.fullmatch(r"\w[\w .-]*", name)
    ) and not _TAKEN.fullmatch(str(name))


class Metric(NamedTuple):
    """A score, of which more is better.

    Attributes
    ----------
    column : str
        Its column, which is also its scorer's name unless `scorer` is given.
    scorer : str, dict or None
        The name of the scorer, or the recipe of one that came from Python.
    positive
        The positive class, if the score depends on it.
    """

    column: str
    scorer: Any = None
    positive: Any = None

    @property
    def kind(self) -> str:
        """The name of the scorer. It is empty for one that came from Python."""
        return "" if isinstance(self.scorer, dict) else self.scorer or self.column

    def for_class(self, positive: Any) -> "Metric":
        return self._replace(positive=positive) if self.has_positive_class else self

    @property
    def name(self) -> str:
        """For example "balanced accuracy", "macro F1" or "recall for class cancer"."""
        words = sorted(
            self.column.removeprefix("neg_").split("_"), key=lambda word: word not in _AVERAGES
        )
        name = _NAMES.get(self.column) or " ".join(_WORDS.get(word, word) for word in words)
        name = self.column if self.scorer else name
        return name if self.positive is None else f"{name} for class {self.positive}"

    @property
    def unit(self) -> str:
        return "%" if self.column in ACCURACIES else ""

    @property
    def label(self) -> str:
        """The name with the unit, for a caption or a figure's axis."""
        remark = "less is better" if self.sign < 0 else self.unit
        return f"{self.name} ({remark})" if remark else self.name

    @property
    def sign(self) -> int:
        """−1 for an error, which its column holds negated and a report shows as it is."""
        return -1 if self.kind.startswith("neg_") else 1

    @property
    def point(self) -> float:
        """One percentage point, on this metric's scale."""
        return 1 if self.unit else 0.01

    @property
    def perfect(self) -> float:
        if not self.kind or self.kind in _UNBOUNDED:
            return math.inf
        return 0 if self.sign < 0 else 100 * self.point

    @property
    def has_positive_class(self) -> bool:
        """Whether the score depends on which of two classes counts as positive."""
        return self.kind in _OF_ONE_CLASS or self.kind.endswith("likelihood_ratio")

    def point_near(self, score: float) -> float:
        """One percentage point. An error has no fixed scale, so for it this is 1% of `score`."""
        return abs(score) / 100 if self.sign < 0 else self.point

    def decimals(self, size: float) -> int:
        """The decimals to print: two for a percentage, four for other scores.

        An error gets four significant digits, since its unit is arbitrary.
        """
        if self.sign < 0 and 0 < abs(size) < math.inf:
            return max(0, 3 - math.floor(math.log10(abs(size))))
        return 2 if self.unit else 4

    def amount(self, size: float, decimals: int | None = None) -> str:
        """A gap or a spread, on this metric's scale. A missing one is a dash."""
        decimals = self.decimals(size) if decimals is None else decimals
        # Adding zero avoids "-0.00".
        return f"{round(size, decimals) + 0.0:.{decimals}f}" if math.isfinite(size) else "–"

    def number(self, score: float, spread: float = math.nan) -> str:
        """For example "97.50", or "0.9750 ± 0.0123"."""
        decimals = self.decimals(max(abs(score), spread))
        text = self.amount(self.sign * score, decimals)
        return text if math.isnan(spread) else f"{text} ± {self.amount(spread, decimals)}"

    def text(self, score: float) -> str:
        """The number with its unit."""
        return self.number(score) + self.unit
