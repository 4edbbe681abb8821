"""What all figures share: type, the solvers' colours, panels, the legend and saving."""

import io
import math
from collections.abc import Callable, Iterable
from functools import wraps
from itertools import cycle
from typing import Any, ParamSpec

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from svmrepro.report.page import MARK, Picture
from svmrepro.report.wording import solver_name

PAGE_WIDTH = 7.0  # inches, across both columns of a paper
COLUMN_WIDTH = 4.6
INK = "#222222"
BAYES: dict[str, Any] = {"color": INK, "linestyle": (0, (4, 2)), "linewidth": 0.9}

_RC = {
    "font.size": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # a fixed place spares measuring every axis again
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "figure.dpi": 200,
    "text.parse_math": False,  # a dollar in a user's name stays a dollar
    "pdf.fonttype": 42,  # publishers refuse the default Type 3 fonts
}
# Okabe and Ito's colours, then Tol's. Markers tell the solvers apart in greyscale too.
_LOOKS = {
    "smo": ("#0072B2", "o"),
    "psvm": ("#D55E00", "s"),
    "upsvm": ("#009E73", "D"),
    "smo_platt": ("#56B4E9", "v"),
    "l2svm": ("#CC79A7", "^"),
    "decomposition": ("#E69F00", "p"),
    "libsvm": ("#332288", "X"),
}
_SPARE_COLOURS = ["#882255", "#999933", "#777777", "#AA4499", "#117733", "#CC6677"]
_SPARE_MARKERS = "P<>*h"

Looks = dict[str, dict[str, Any]]
_Arguments = ParamSpec("_Arguments")


def styled(draw: Callable[_Arguments, Picture]) -> Callable[_Arguments, Picture]:
    """Draw in our style, whatever the user's matplotlibrc says, and leave theirs as it was."""

    @wraps(draw)
    def draw_in_style(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Picture:
        with matplotlib.style.context(["default", _RC]):
            return draw(*args, **kwargs)

    return draw_in_style


def solver_looks(solvers: Iterable[str]) -> Looks:
    spare = zip(cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS))
    pairs = {solver: _LOOKS.get(solver) or next(spare) for solver in solvers}
    return {solver: {"color": c, "marker": m} for solver, (c, m) in pairs.items()}


def panels(
    number: int, per_row: int, height: float, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with `number` panels in rows of the given height, and room below them."""
    columns = min(number, per_row)
    rows = math.ceil(number / columns)
    width = PAGE_WIDTH if columns > 1 else COLUMN_WIDTH
    figure = Figure(figsize=(width, rows * height + 0.8), layout="compressed")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for spare in axes[number:]:
        spare.remove()
    return figure, axes[:number]


def legend(figure: Figure, looks: Looks, others: Looks) -> None:
    """One legend below all panels: the solvers, then other labels with their line styles."""
    entries = [*((solver_name(s), look) for s, look in looks.items()), *others.items()]
    if not entries:
        return
    labels = [label for label, _ in entries]
    label_inches = 0.5 + 0.07 * max(map(len, labels))
    figure.legend(
        [Line2D([], [], **look) for _, look in entries],
        labels,
        loc="outside lower center",
        ncols=max(1, int(figure.get_figwidth() / label_inches)),
        columnspacing=1.2,
    )


def picture(figure: Figure, name: str, caption: str) -> Picture:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine(None)  # the PDF keeps the layout just computed
    png, pdf = io.BytesIO(), io.BytesIO()
    # A palette makes the file a third of the size, and the HTML report holds every figure again.
    image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
    image = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    notes = PngInfo()
    notes.add_text("Software", MARK)
    image.save(png, format="png", dpi=(figure.dpi, figure.dpi), pnginfo=notes)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": MARK})
    return Picture(name, caption, png.getvalue(), pdf.getvalue())
