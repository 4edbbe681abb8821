"""The operation counts of the UPSVM paper's Table 1 against the time of linear UPSVM."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import preset
from experiments.internals import span, style
from experiments.studies.drawing import curves, label, shades
from experiments.studies.question import Question, exponent, verdict
from experiments.studies.sweeps import StudySweep
from svmrepro import UPSVM

_MOST_VALUES = 2**25
# How far a measured exponent may lie from the one that it is said to match.
_MATCH = 0.2


def table_1(N: int, M: int) -> tuple[float, float]:
    """Count the multiplications and the additions for N samples of M features."""
    triangle = M * (M + 1) / 2
    lines = [
        (0, M * (N - 1)),  # XDe
        (triangle * N, triangle * (N - 1)),  # XXᵀ
        (M, M * (N - 1)),  # Xe/N, for which our copy has N − 1 additions
        (triangle, 0),  # Xe(Xe)ᵀ/N
        (1, triangle),  # the system's matrix
        (M**3 / 6, M**3 / 6),  # Cholesky
        (M**2 + M + 2, M**2 + M),  # substitution
        (N * M + 1, (N - 1) * (M - 1)),  # b
    ]
    multiplications, additions = np.sum(lines, axis=0)
    return multiplications, additions


def _seconds(N: int, M: int, repeats: int) -> float:
    classes = {
        side: {"mean": [mean] + [0] * (M - 1), "covariance": 1}
        for side, mean in (("positive", 1), ("negative", -1))
    }
    dataset = preset("gaussians", n_train=N, **classes)
    sweep = StudySweep(dataset, {"upsvm": UPSVM()}, C=[1], repeats=repeats)
    return sweep.trials().solve_seconds.median()


def measure(quick: bool) -> pd.DataFrame:
    rows = [
        (N, M, *table_1(N, M), _seconds(N, M, repeats=3 if quick else 7))
        for M in ((2, 32) if quick else (2, 8, 32, 128, 512))
        for N in (4**power for power in range(5, 7 if quick else 11))
        if N * M <= _MOST_VALUES
    ]
    table = pd.DataFrame(rows, columns=["N", "M", "multiplications", "additions", "seconds"])
    return table.assign(operations=table.multiplications + table.additions)


def method(table: pd.DataFrame) -> str:
    return (
        "We add up the lines of Table 1, with M(N − 1) additions for Xe, and time linear UPSVM on "
        f"Gaussian data with N from {table.N.min():,} to {table.N.max():,} and M from "
        f"{table.M.min()} to {table.M.max()}. Exponents in N come from the two largest N of each "
        f"M, where the cost of a call matters least. Two exponents match within {_MATCH}. The "
        "dashed line is the time that the count would take at the best rate seen."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    largest = table.sort_values("N").groupby("M").tail(2)
    in_n = pd.Series([exponent(part.N, part.seconds) for _, part in largest.groupby("M")])
    shared = _largest_shared_n(table)
    narrow, wide = shared.iloc[0], shared.iloc[-1]
    timed, counted = exponent(shared.M, shared.seconds), exponent(shared.M, shared.operations)
    growth = "more slowly than" if timed < counted else "faster than"
    multiples = shared.operations / (shared.N * shared.M**2)
    rates = shared.operations / shared.seconds / 1e9
    return [
        f"At N = {wide.N:,.0f}, Table 1 adds up to {multiples.iloc[-1]:.2f} NM² for "
        f"M = {wide.M:.0f}, and to {multiples.iloc[0]:.2f} NM² for M = {narrow.M:.0f}.",
        f"Time grows as N to the power {in_n.median():.2f} (the median over M; the range is "
        f"{span(in_n)}), so the claim of O(N) {verdict(in_n.median() <= 1 + _MATCH)}.",
        f"In M, time grows {'like' if abs(timed - counted) <= _MATCH else growth} the count: as "
        f"the power {timed:.2f}, against {counted:.2f}. The solver gets through "
        f"{rates.iloc[0]:.1f} billion of the table's operations a second at M = {narrow.M:.0f}, "
        f"and {rates.iloc[-1]:.1f} billion at M = {wide.M:.0f}.",
    ]


def _largest_shared_n(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.groupby("M").N.max().min() == table.N].sort_values("M")


def draw(table: pd.DataFrame) -> Figure:
    figure, (by_n, by_m, by_count) = style.panels(3, 3, 1.9, share_y=True)
    looks, shared = shades(table.M), _largest_shared_n(table)
    rate = (table.operations / table.seconds).max()
    curves(by_n, table, "N", "seconds", "M", looks)
    by_m.plot(shared.M, shared.operations / rate, **style.BAYES)
    curves(by_m, shared, "M", "seconds", "M", looks)
    ends = table.operations.agg(["min", "max"])
    by_count.plot(ends, ends / rate, **style.BAYES)
    curves(by_count, table, "operations", "seconds", "M", looks)
    label(by_n, "Samples N", "Time (s)", log="xy")
    label(by_m, f"Features M, at N = {shared.N.iloc[0]:,}", "", log="x")
    label(by_count, "Operations in Table 1", "", log="x")
    by_n.set_ylim(bottom=table.seconds.min() / 10)
    entries = {f"M = {M}": look for M, look in looks.items()}
    style.legend(figure, {}, {**entries, "Best rate": style.BAYES})
    return figure


STUDY = Question(
    "Operation counts against time",
    "Table 1 of the UPSVM paper puts linear UPSVM at about NM² operations for N samples of M "
    "features, and so at O(N). Does the time follow the count?",
    measure,
    method,
    conclude,
    draw,
)
