"""The figures of a sweep. This module imports no matplotlib, which is slow to load."""

import pkgutil

from svmrepro.analysis.sweep import Analysis
from svmrepro.report.document import Picture

# Each figure's name and the function that draws it, in the order of the page. The function takes
# the analysis, and returns None if the sweep has nothing for it.
SWEEP_FIGURES = {
    "accuracy": "curves:sweep_score_figure",
    "score": "curves:sweep_score_figure",
    "time": "curves:time_figure",
    "learning_curve": "curves:learning_figure",
    "heat_map": "heat_map:heat_map_figure",
    "roc": "predictions:roc_figure",
    "predicted": "predictions:fit_figure",
    "variance": "curves:variance_figure",
    "planes": "boundaries:planes_figure",
    "boundaries": "boundaries:boundary_figure",
}


def sweep_pictures(analysis: Analysis) -> list[Picture]:
    targets = () if analysis.shown.empty else dict.fromkeys(SWEEP_FIGURES.values())
    pictures = (pkgutil.resolve_name(f"{__name__}.{target}")(analysis) for target in targets)
    return list(filter(None, pictures))
