"""The paper's experiments, as named in conf/experiment. This module imports nothing heavy."""

from typing import NamedTuple


class Preset(NamedTuple):
    title: str
    tables: tuple[int, ...]  # the numbers of the paper's tables that hold its results


EXAMPLES = {
    "circles": Preset("Example 1: circles", (2, 3)),
    "gaussians": Preset("Example 2: Gaussians", (4,)),
    "circles_by_area": Preset("Example 1, uniform over the area", (2, 3)),
    "gaussians_as_printed": Preset("Example 2, covariance as printed", (4,)),
}
PRESETS = tuple(EXAMPLES)
# The solvers that are compared with the paper. Either SMO can stand for its SMO.
SOLVERS = ("smo", "smo_platt", "psvm", "upsvm")
