"""What a study consists of, and the statistics and phrases that several studies use."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.internals import margin, standard_error

# Times that differ by less than this factor count as the same.
SAME_TIME = 1.2


@dataclass(frozen=True)
class Question:
    """A question, and the functions that answer it.

    `measure(quick)` trains and returns a table. The other functions write the method, write the
    conclusions and draw the figure from that table alone. In the tables, the column `samples` holds
    the number of training sets that were drawn, which is the number of repeats.
    """

    title: str
    question: str
    measure: Callable[[bool], pd.DataFrame]
    method: Callable[[pd.DataFrame], str]
    conclude: Callable[[pd.DataFrame], list[str]]
    draw: Callable[[pd.DataFrame], Figure]


def half_width(values: pd.Series, overlap: float = 0.0) -> float:
    """Half the width of the mean's 95% interval. `overlap` is 1/(k − 1) for values from k folds."""
    return float(margin(standard_error(values, overlap), len(values)))


def exponent(x: pd.Series, y: pd.Series) -> float:
    """The exponent p of the least-squares fit of y ∝ xᵖ, on logarithmic axes."""
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def speed(seconds: float, reference: float) -> str:
    """Compare a time with a reference time in words, such as "3.1 times as fast as"."""
    factor = max(seconds / reference, reference / seconds)
    if factor < SAME_TIME:
        return "about as fast as"
    return f"{factor:,.{int(factor < 10)}f} times as {'fast' if seconds < reference else 'slow'} as"


def verdict(holds: bool) -> str:
    return "holds" if holds else "does not hold"
