"""How often tuning, or a solver's own search, chose each setting."""

from numbers import Real

from svmrepro.analysis.choices import choice_counts, chosen_settings
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import GAMMA, PARAMETER_PREFIX, PENALTY, SIGMA2, axis
from svmrepro.common.text import count, listing
from svmrepro.harness.recipes import C_PARAMETER
from svmrepro.report import wording
from svmrepro.report.document import Block, Row, Table

_MOST_SETTINGS = 8


def choice_tables(analysis: Analysis) -> list[Block]:
    if (counts := choice_counts(analysis.at_best(analysis.trials, []))).empty:
        return []
    groups = []
    for solver, choices in counts.groupby("solver", sort=False):
        lines = [(wording.parameters(row), row["count"]) for row in choices.to_dict("records")]
        if len(lines) > _MOST_SETTINGS:
            lines, rest = lines[: _MOST_SETTINGS - 1], lines[_MOST_SETTINGS - 1 :]
            lines.append((count(len(rest), "other setting"), sum(n for _, n in rest)))
        name, total = wording.solver_name(str(solver)), choices["count"].sum()
        groups.append(
            [
                Row([name * (place == 0), text, f"{n:,}", wording.fixed(100 * n / total, 0)])
                for place, (text, n) in enumerate(lines)
            ]
        )
    header = ["Solver", "Setting", "Repeats", "Share (%)"]
    return [Table("How often each setting was chosen", header, groups, 2)]


def tuning_cautions(analysis: Analysis) -> list[str]:
    return [*_edges(analysis), *_skipped(analysis)] if analysis.is_tuned else []


def _edges(analysis: Analysis) -> list[str]:
    """Name the ends of a grid that tuning chose in most repeats."""
    advice, chosen = [], chosen_settings(analysis.trials)
    improvable = analysis.best[analysis.best[analysis.score] < analysis.metric.perfect]
    for solver in improvable["solver"]:
        own, beyond = chosen[chosen["solver"] == solver], []
        for column, values in _grid(analysis, solver).items():
            if column in own and len(set(map(repr, values))) > 1 and all(map(_is_number, values)):
                ends = {"a smaller": min(values), "a larger": max(values)}
                beyond += [
                    f"{word} {axis(column).symbol}"
                    for word, end in ends.items()
                    if end != float("inf") and (own[column] == end).mean() > 0.5
                ]
        advice += [f"{listing(beyond)} for {wording.solver_name(solver)}"] if beyond else []
    warning = (
        "Warning: tuning mostly chose a value on the grid's edge, so a better one may lie outside. "
        f"Try {'; '.join(advice)}."
    )
    return [warning] if advice else []


def _grid(analysis: Analysis, solver: str) -> dict[str, list]:
    """The values that tuning could choose, by the column of `chosen_settings`."""
    config = analysis.run.config
    grid = {(GAMMA if config.kernel.gamma else SIGMA2).column: config.kernel.widths or []}
    if config.solver[solver].get(C_PARAMETER):
        grid[PENALTY.column] = config.C
    for name, values in config.grid.get(solver, {}).items():
        grid[name if name in (PENALTY.column, GAMMA.column) else PARAMETER_PREFIX + name] = values
    return dict(sorted(grid.items(), key=lambda item: item[0] != PENALTY.column))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _skipped(analysis: Analysis) -> list[str]:
    if "n_skipped" not in analysis.trials:
        return []
    most = analysis.trials.dropna(subset="n_skipped").groupby("solver", sort=False)["n_skipped"]
    parts = [
        f"{count(int(n), 'setting')} of {wording.solver_name(str(solver))}"
        for solver, n in most.max().items()
    ]
    return [
        f"Warning: in a repeat, tuning left out up to {listing(parts)}, whose fits failed on an "
        "inner fold. Run without tune to see their errors."
    ]
