"""A table as a LaTeX float that needs no package."""

from svmrepro.common.text import printable
from svmrepro.harness.storage.names import MARK
from svmrepro.report.document import Row, Table

_COMMANDS = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        # In braces, so that a row which opens with one is no argument to the line break above.
        **{sign: "{" + sign + "}" for sign in "[]*"},
        **{sign: f"${sign}$" for sign in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "σ": r"$\sigma$",
        "γ": r"$\gamma$",
        "µ": r"$\mu$",
        "×": r"$\times$",
        "±": r"$\pm$",
        "∞": r"$\infty$",
        "≈": r"$\approx$",
        "≠": r"$\neq$",
        "†": r"$\dagger$",
        "²": "$^2$",
        "⁴": "$^4$",
        "–": "--",
    }
)


def to_latex(table: Table) -> str:
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        f"% {MARK}",
        r"\begin{table}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_escape(table.caption)}}}",
        r"\smallskip",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
    ]
    for group in ([Row(table.header)], *table.groups):
        lines += [*map(_row, group), r"\hline"]
    lines.append(r"\end{tabular}")
    if table.note:
        lines.append(rf"\par\smallskip{{\footnotesize {_escape(table.note)}\par}}")
    return "\n".join([*lines, r"\end{table}", ""])


def _escape(text: str) -> str:
    return printable(" ".join(text.split())).translate(_COMMANDS)


def _row(row: Row) -> str:
    escaped = enumerate(map(_escape, row.cells))
    cells = [rf"\textbf{{{cell}}}" if column in row.bold else cell for column, cell in escaped]
    return " & ".join(rf"\textit{{{c}}}" if c and row.quoted else c for c in cells) + r" \\"
