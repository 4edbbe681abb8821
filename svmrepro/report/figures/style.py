"""What all figures share: fonts, the solvers' colours, panels, the legend and saving."""

import io
import math
import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from itertools import cycle
from typing import Any, ParamSpec, TypeVar

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from svmrepro.common.text import printable
from svmrepro.harness.storage.names import MARK
from svmrepro.report.document import Picture
from svmrepro.report.figures.font import font_families
from svmrepro.report.wording import solver_name, value

PAGE_WIDTH = 7.0  # inches, across both columns of a paper
COLUMN_WIDTH = 4.6
INK = "#222222"
BAYES: dict[str, Any] = {"color": INK, "linestyle": (0, (4, 2)), "linewidth": 0.9}
AT_BEST = " On the other axes, each solver has the values of its best setting."  # for a caption
_LONGEST_NAME = 36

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
    "svm": ("#004488", "o"),
    "svr": ("#004488", "o"),
    "upsvr": ("#009E73", "D"),
    "svm_cv": ("#44AA99", "H"),
    "smo": ("#0072B2", "o"),
    "psvm": ("#D55E00", "s"),
    "upsvm": ("#009E73", "D"),
    "smo_platt": ("#56B4E9", "v"),
    "l2svm": ("#CC79A7", "^"),
    "decomposition": ("#E69F00", "p"),
    "libsvm": ("#332288", "X"),
    "upsvm_cv": ("#117733", "d"),
    "svr_cv": ("#44AA99", "H"),
    "upsvr_cv": ("#117733", "d"),
}
_SPARE_COLOURS = ["#882255", "#999933", "#777777", "#AA4499", "#661100", "#CC6677"]
_SPARE_MARKERS = "P<>*h"

Looks = dict[str, dict[str, Any]]
_Arguments = ParamSpec("_Arguments")
_Drawn = TypeVar("_Drawn")


def styled(draw: Callable[_Arguments, _Drawn]) -> Callable[_Arguments, _Drawn]:
    """Draw in our style, whatever the user's matplotlibrc says, and leave theirs as it was."""

    @wraps(draw)
    def draw_in_style(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Drawn:
        rc = _RC | {"font.family": font_families()}
        with matplotlib.style.context(["default", rc]), warnings.catch_warnings():
            # A letter that the font lacks is drawn as a box, which says as much as the warning.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            return draw(*args, **kwargs)

    return draw_in_style


def solver_looks(solvers: Iterable[str]) -> Looks:
    """Pass all of a run's solvers, in its order, so that each looks the same in every figure."""
    spare = zip(cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS))
    pairs = {solver: _LOOKS.get(solver) or next(spare) for solver in solvers}
    return {solver: {"color": c, "marker": m} for solver, (c, m) in pairs.items()}


def short(name: str) -> str:
    """Put a user's name on one line, without its middle if it would crowd a figure."""
    name = printable(" ".join(name.split()))
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def tick_label(number: Any) -> str:
    """Write a value on an axis, with a power of ten as such where its digits would take room."""
    if not (isinstance(number, float) and number > 0):
        return short(value(number))
    power = math.log10(number)
    if not math.isfinite(power) or not math.isclose(power, round(power)) or -2 <= round(power) <= 2:
        return value(float(f"{number:.3g}"))
    return "10" + str(round(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def panels(
    number: int, per_row: int, height: float, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """Make a figure with `number` panels in rows of the given height, and room below them."""
    columns = min(number, per_row)
    rows = math.ceil(number / columns)
    width = PAGE_WIDTH if columns > 1 else COLUMN_WIDTH
    figure = Figure(figsize=(width, rows * height + 0.8), layout="compressed")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for spare in axes[number:]:
        spare.remove()
    return figure, axes[:number]


def legend(figure: Figure, looks: Looks, others: Looks) -> None:
    """Put one legend below all panels: the solvers, then other labels with their line styles."""
    entries = [*((solver_name(s), look) for s, look in looks.items()), *others.items()]
    if not entries:
        return
    labels = [short(label) for label, _ in entries]
    inches, room = [0.5 + 0.065 * len(label) for label in labels], figure.get_figwidth()
    figure.legend(
        [Line2D([], [], **look) for _, look in entries],
        labels,
        loc="outside lower center",
        ncols=len(labels) if sum(inches) <= room else max(1, int(room / max(inches))),
        columnspacing=1.2,
    )


def picture(figure: Figure, name: str, caption: str) -> Picture:
    """Lay the figure out once, and save it as PNG and as PDF."""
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
