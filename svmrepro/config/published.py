"""Reads a file of published figures, and assigns each row to the sweep that it refers to."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from svmrepro.analysis.matching import picked, setting_cells
from svmrepro.analysis.verdicts import (
    COMPLEMENTS,
    PERCENTAGES,
    is_count_or_coefficient,
    printed_number,
)
from svmrepro.columns.metrics import ACCURACY
from svmrepro.common.text import count, listing, suggest
from svmrepro.datasets.files.content import Content, Text
from svmrepro.datasets.files.separators import Dialect
from svmrepro.datasets.samples import Reading
from svmrepro.datasets.settings import file_settings
from svmrepro.errors import InputError
from svmrepro.harness.measure.outcome import MEASURED_COLUMNS
from svmrepro.harness.measure.task import task_of
from svmrepro.harness.plan import plan_settings
from svmrepro.harness.settings import Job

_OTHER_COLUMNS = ("paper", "quantity", "repeats", "table", "note")
_LARGEST_FILE = 10 * 2**20


class _Choice(NamedTuple):
    """A setting that a row may pick, with the position of its job."""

    job: int
    cells: dict[str, Any]


def with_published(jobs: list[Job], path: Path, independent: bool = False) -> list[Job]:
    """Return the jobs with their rows of the file, or refuse a row that cannot be judged.

    Each row must pick one setting among all the jobs. If they are `independent`, as those of
    --multirun are, it may pick one in each of several.
    """
    choices = [_Choice(n, cells) for n, job in enumerate(jobs) for cells in _settings(job)]
    axes = list(dict.fromkeys(column for choice in choices for column in choice.cells))
    settings = [dict.fromkeys(axes) | choice.cells for choice in choices]
    figures: list[list[dict[str, str]]] = [[] for _ in jobs]
    for figure in _read(path, axes):
        try:
            _check_numbers(figure)
            found = picked(figure, settings)
            if not found:
                raise InputError(f"it picks no setting. {_why_none(figure, settings)}")
            owners = [choices[position].job for position in found]
            if len(found) > (len(set(owners)) if independent else 1):
                raise InputError(_why_several([settings[position] for position in found]))
            for owner in owners:
                _check_quantity(figure.get("quantity") or ACCURACY, jobs[owner])
                figures[owner].append(figure)
        except InputError as error:
            raise InputError(f"{path}, line {figure['line']}: {error}") from error
    return [
        replace(job, paper=job.paper.model_copy(update={"source": path.name, "figures": own}))
        for job, own in zip(jobs, figures, strict=True)
    ]


def _settings(job: Job) -> list[dict[str, Any]]:
    config = job.config
    names = {config.dataset["name"]}
    if file := config.dataset.get("path"):
        names |= {file, Path(file).name, Path(file).stem, Path(file).name.partition(".")[0]}
    shared = {"sweep": job.output.name, "dataset": names}
    return [
        _filled(shared | {"kernel": config.kernel_of(one.solver)}, setting_cells(one.columns()))
        for one in plan_settings(config)
    ]


def _filled(shared: dict[str, Any], cells: dict[str, Any]) -> dict[str, Any]:
    """Merge the two. A kernel in the solver's own grid overrides the sweep's kernel."""
    return shared | {c: cell for c, cell in cells.items() if cell is not None or c not in shared}


def _read(path: Path, axes: list[str]) -> list[dict[str, str]]:
    """The rows as text by column, each with the number of its `line`."""
    with ExitStack() as files:
        content = Content.open("the published figures", str(path), files)
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{path} is too large for a table of published figures.")
        text = Text.decode(content, Reading(file_settings(path=str(path))))
        dialect = Dialect.detect(text, None, ["\t", ";", ","])
        lines = [(number, cells) for number, cells in dialect.rows(text) if any(cells)]
    if len(lines) < 2:
        raise InputError(f"{path} has no figures. It needs a header, and a row for each.")
    header = _columns(path, lines[0][1], [*_OTHER_COLUMNS, *axes])
    figures = []
    for number, cells in lines[1:]:
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {number}: it has more cells than the header.")
        figure = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if dialect.sep != ",":
            figure = {column: _with_point(cell) for column, cell in figure.items()}
        figures.append(figure | {"line": str(number)})
    return figures


def _columns(path: Path, header: list[str], known: list[str]) -> list[str]:
    while not header[-1]:
        header.pop()
    by_lower_case = {column.lower(): column for column in known}
    columns = [name if name in known else by_lower_case.get(name.lower(), name) for name in header]
    if "paper" not in columns:
        raise InputError(f"{path} needs a header with the column paper, for the printed figure.")
    for name in columns:
        if name not in known:
            raise InputError(f"{path} has the unknown column {name!r}. {suggest(name, known)}")
        if columns.count(name) > 1:
            raise InputError(f"{path} has the column {name} twice.")
    return columns


def _with_point(cell: str) -> str:
    """Turn a decimal comma, as many spreadsheets write it, into a point."""
    whole, _, decimals = cell.partition(",")
    is_number = whole.lstrip("-").isdecimal() and decimals.rstrip(" %").isdecimal()
    return f"{whole}.{decimals}" if is_number else cell


def _check_numbers(figure: dict[str, str]) -> None:
    text, repeats = figure["paper"], figure.get("repeats") or "1"
    try:
        number = printed_number(text)
    except (ArithmeticError, ValueError) as error:
        raise InputError(
            f"paper must be one number as it is printed, such as 96.15, but is {text!r}."
        ) from error
    if not (repeats.isdecimal() and len(repeats) < 10 and int(repeats) > 0):
        raise InputError(f"repeats must be a whole number of at least 1, but is {repeats!r}.")
    quantity = figure.get("quantity") or ACCURACY
    if quantity not in PERCENTAGES:
        if text.endswith("%"):
            raise InputError(f"{quantity} is not in per cent. Write {number / 100}, without %.")
    elif not 0 <= number <= 100:
        raise InputError(f"{quantity} is in per cent, so it cannot be {text}.")
    elif 0 < number <= 1 and not text.endswith("%"):
        raise InputError(
            f"{quantity} is in per cent. Write {number.scaleb(2):f}, or {text}% if that is meant."
        )


def _check_quantity(quantity: str, job: Job) -> None:
    known = [*task_of(job.config).columns, *(metric.column for metric in job.config.metrics)]
    known += [column for column in MEASURED_COLUMNS if column != "status"]
    known += [name for name, (_, column) in COMPLEMENTS.items() if column in known]
    if quantity not in known and not is_count_or_coefficient(quantity):
        raise InputError(
            f"the quantity {quantity!r} is not a column of trials.csv. {suggest(quantity, known)} "
            "The key metric adds another score."
        )


def _why_none(figure: dict[str, str], settings: list[dict[str, Any]]) -> str:
    given = [column for column in settings[0] if figure.get(column)]
    for column in given:
        if not picked({column: figure[column]}, settings):
            values = [text for cells in settings for text in _texts(cells[column])]
            ours = listing(dict.fromkeys(values)) or "none"
            return f"It has {column} {figure[column]}, and the run has {ours}."
    return f"None has {listing(f'{column} {figure[column]}' for column in given)} together."


def _why_several(settings: list[dict[str, Any]]) -> str:
    differing = [c for c in settings[0] if any(one[c] != settings[0][c] for one in settings)]
    return (
        f"it picks {count(len(settings), 'setting')}, which differ in {listing(differing)}. "
        "Add a column that tells them apart."
    )


def _texts(cell: Any) -> list[str]:
    if isinstance(cell, set):
        return sorted(cell)
    return [] if cell is None else [f"{cell:g}" if isinstance(cell, float) else str(cell)]
