"""A table as LaTeX floats that need no package, and that fit a page of the class `article`."""

import itertools
import re
import textwrap
from typing import NamedTuple

from anyascii import anyascii

from svmrepro.common.text import printable
from svmrepro.harness.storage.names import MARK
from svmrepro.report.document import Row, Table

_COMMANDS = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # Without braces, LaTeX would read these at the start of a row as an argument of the line break
    # before it.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "σ": r"$\sigma$",
    "γ": r"$\gamma$",
    "µ": r"$\mu$",
    "×": r"$\times$",
    "±": r"$\pm$",
    "∞": r"$\infty$",
    "∈": r"$\in$",
    "≈": r"$\approx$",
    "≠": r"$\neq$",
    "†": r"$\dagger$",
    "²": "$^2$",
    "⁴": "$^4$",
    "–": "--",
}
# pdflatex stops at any other letter, unless the document has loaded a font that holds it.
_ACCENTED = "À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹ-ž"
_FOREIGN = re.compile(f"([^ -~{_ACCENTED}{''.join(c for c in _COMMANDS if not c.isascii())}]+)")
_SPELLING = r"\providecommand{\originalorlatin}[2]{#2}"

_PAGE_POINTS, _GAP_POINTS = 345, 8  # the width of the text in `article`, and between two columns
_MOST_LINES = 34  # of one float, which leaves room for a long caption
_LONGEST_TEXT, _LONGEST_HEADING = 22, 12  # the characters of a line in a cell that is wrapped
# The widths of characters in Computer Modern, in ems and rounded up.
_EMS = dict.fromkeys(" .,:;ilj", 0.34) | dict.fromkeys("mw%±×∞≈≠<>+=&#@", 0.86)
_EMS |= dict.fromkeys("bdhknpqu", 0.57) | dict.fromkeys("MW", 1.05)


class _Layout(NamedTuple):
    size: str
    em: float  # in points
    wraps: bool


# The first that fits is taken. If none does, the last is split by columns.
_LAYOUTS = [
    _Layout(size, em, wraps)
    for wraps in (False, True)
    for size, em in (("small", 9), ("footnotesize", 8.3))
]


def to_latex(table: Table, label: str) -> str:
    """The floats of a table. The first has the label `tab:LABEL`, and any others continue it."""
    for layout in _LAYOUTS:
        widths = _widths(table, layout)
        if sum(widths) <= _PAGE_POINTS:
            break
    floats: list[list[str]] = [[]]
    used = 0
    for columns, groups in itertools.product(
        table.column_sets(widths, _PAGE_POINTS), _row_sets(table, layout)
    ):
        height = sum(_height(table, row, layout) for group in groups for row in group) + 1
        if floats[-1] and used + height > _MOST_LINES:
            floats, used = [*floats, []], 0
        floats[-1] += _tabular(table, groups, columns, layout)
        used += height
    name = re.sub(r"[^A-Za-z0-9]+", "-", anyascii(label))
    lines = []
    for number, tabulars in enumerate(floats):
        caption = rf"\caption{{{_escape(table.caption)}}}\label{{tab:{name}}}"
        lines += [
            r"\begin{table}",
            rf"\centering\{layout.size}\setlength{{\tabcolsep}}{{{_GAP_POINTS // 2}pt}}",
            rf"Table~\ref{{tab:{name}}}, continued" if number else caption,
            *tabulars,
        ]
        if table.note and number == len(floats) - 1:
            lines.append(rf"\par\smallskip{{\footnotesize {_escape(table.note)}\par}}")
        lines.append(r"\end{table}")
    spelling = [_SPELLING] * any(r"\originalorlatin" in line for line in lines)
    return "\n".join([f"% {MARK}", *spelling, *lines, ""])


def _tabular(
    table: Table, groups: list[list[Row]], columns: list[int], layout: _Layout
) -> list[str]:
    sides = {column: "l" if column < table.text_columns else "r" for column in columns}
    lines = [r"\par\smallskip", rf"\begin{{tabular}}{{{''.join(sides.values())}}}", r"\hline"]
    for group in groups:
        for row in group:
            cells = [_cell(table, row, column, side, layout) for column, side in sides.items()]
            lines.append(" & ".join(cells) + r" \\")
        lines.append(r"\hline")
    return [*lines, r"\end{tabular}"]


def _cell(table: Table, row: Row, column: int, side: str, layout: _Layout) -> str:
    lines = list(map(_escape, _lines(table, row, column, layout)))
    text = r"\\".join(lines)
    if len(lines) > 1:
        text = rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
    text = rf"\textbf{{{text}}}" if column in row.bold else text
    return rf"\textit{{{text}}}" if text and row.quoted else text


def _lines(table: Table, row: Row, column: int, layout: _Layout) -> list[str]:
    """A cell's text. If it wraps, a long name is broken, and a spread stands under its mean."""
    text = row.cells[column]
    if not layout.wraps:
        return [text]
    if column >= table.text_columns and row.cells is not table.header:
        return text.replace(" ± ", "\n±").split("\n")
    most = _LONGEST_TEXT if column < table.text_columns else _LONGEST_HEADING
    # A line may break after an underscore. Transliteration may lengthen a word, so lower the limit
    # in proportion.
    most = max(2, most * len(text) // max(len(_in_latin(text)), 1))
    return [line.replace("_ ", "_") for line in textwrap.wrap(text.replace("_", "_ "), most)]


def _widths(table: Table, layout: _Layout) -> list[float]:
    rows = [Row(table.header), *itertools.chain(*table.groups)]

    def ems(row: Row, column: int) -> float:
        lines = map(_in_latin, _lines(table, row, column, layout))
        each = (sum(_EMS.get(c, 0.79 if c.isupper() else 0.52) for c in line) for line in lines)
        return max(each, default=0) * (1.16 if column in row.bold else 1)

    columns = range(len(table.header))
    return [layout.em * max(ems(row, column) for row in rows) + _GAP_POINTS for column in columns]


def _height(table: Table, row: Row, layout: _Layout) -> int:
    return max(1, *(len(_lines(table, row, c, layout)) for c in range(len(table.header))))


def _row_sets(table: Table, layout: _Layout) -> list[list[list[Row]]]:
    """Split a long table into several, each as groups of rows of which the first is the header."""
    header = Row(table.header)
    sets, used = [[[header]]], _height(table, header, layout)
    for group in table.groups:
        sets[-1].append([])
        for row in group:
            height = _height(table, row, layout)
            if used + height > _MOST_LINES:
                sets.append([[header], []])
                used = _height(table, header, layout)
            sets[-1][-1].append(row)
            used += height
    return [list(filter(None, groups)) for groups in sets]


def _in_latin(text: str) -> str:
    return _FOREIGN.sub(lambda found: anyascii(found[0]), printable(text))


def _escape(text: str) -> str:
    commands = str.maketrans(_COMMANDS)
    parts = _FOREIGN.split(printable(" ".join(text.split())))
    return "".join(
        rf"\originalorlatin{{{part}}}{{{anyascii(part).translate(commands)}}}"
        if is_foreign
        else part.translate(commands)
        for part, is_foreign in zip(parts, itertools.cycle([False, True]))
    )
