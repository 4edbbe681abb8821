"""Says how a sweep was run: its protocol, and the kernel and the grid that each solver had."""

from collections import defaultdict
from collections.abc import Callable

from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import GAMMA, SIGMA2, axis
from svmrepro.columns.cells import Cell, parse_cell
from svmrepro.common.text import count, listing
from svmrepro.harness.description import KernelUse
from svmrepro.report.wording import axis_values, solver_name, value

_SEARCH = "chosen by the solver's search"
_GAMMA_RULES = {
    "scale": "γ = 1/(features × their variance) in each training set",
    "auto": "γ = 1/features",
    "search": f"γ {_SEARCH}",
    "grid": "γ from its grid",
    "default": "the estimator's default γ",
}
_DEGREE_RULES = {"search": f"a degree {_SEARCH}", "grid": "a degree from its grid"}
# These classes take the sweep's kernel, and use the scale rule where it has no width.
_KNOWN_CLASSES = {f"svmrepro.{name}" for name in ("SVM", "PSVM", "UPSVM", "UPSVMCV")}
_KNOWN_CLASSES |= {"sklearn.svm.SVC"}


def describe_tests(analysis: Analysis) -> str:
    """For example "10 stratified folds, in 20 repeats"."""
    dataset, data = analysis.run.config.dataset, analysis.data
    repeats = count(analysis.repeats, "repeat")
    if data is None:
        sizes = f"{dataset['n_train']:,} training and {dataset['n_test']:,} test samples"
        return f"fresh draws of {sizes}, in {repeats}"
    if data.test_source:
        seeds = f", with {analysis.repeats:,} seeds for a solver that has randomness"
        return "a test file" + seeds * (analysis.repeats > 1)
    return data.protocol.description + f", in {repeats}" * (not data.leave_one_out)


def describe_choice(analysis: Analysis) -> str:
    """Say where the settings were chosen, if any solver had a choice."""
    if not any(grid.offers_choice for grid in analysis.grids.values()):
        return ""
    if not analysis.is_tuned:
        corrected = (
            "" if analysis.uncorrected else ", and its score is corrected for that by bootstrap"
        )
        return f"Each grid's best setting was chosen on the test rows{corrected}."
    metric = analysis.metric._replace(positive=None)  # a study's data sets each have their own
    return (
        f"In each repeat, each grid's setting was chosen by {metric.name} on "
        f"{analysis.run.config.tune} inner folds of the training set, then trained on that whole "
        "set and tested once."
    )


def describe_kernels(analysis: Analysis) -> str:
    """For example "Kernel: linear.", or "Kernels: linear for PSVM and UPSVM; none for tree."."""
    return _by_solver("Kernel", analysis, _kernels)


def describe_grids(analysis: Analysis) -> str:
    """For example "Grids: C ∈ {1, 10} for SVM; none (untuned) for tree."."""
    return _by_solver("Grid", analysis, _grid)


def is_untuned(analysis: Analysis, solver: str) -> bool:
    """Whether the solver has a single setting in a run that tunes."""
    grid = analysis.grids[solver]
    return analysis.is_tuned and not (grid.offers_choice or grid.own_search)


def tuned_name(analysis: Analysis, solver: str) -> str:
    return solver_name(solver) + " (untuned)" * is_untuned(analysis, solver)


def _by_solver(noun: str, analysis: Analysis, describe: Callable[[Analysis, str], str]) -> str:
    solvers = defaultdict(list)
    for solver in analysis.solvers:
        solvers[describe(analysis, solver)].append(solver_name(solver))
    if len(solvers) == 1:
        return f"{noun}: {next(iter(solvers))}."
    parts = (f"{text} for {listing(names, len(names))}" for text, names in solvers.items())
    return f"{noun}s: {'; '.join(parts)}."


def _grid(analysis: Analysis, solver: str) -> str:
    grid = analysis.grids[solver]
    # The kernel's description has the values of its width.
    parts = [
        f"the kernel's {axis(column).symbol}"
        if axis(column) in (SIGMA2, GAMMA)
        else _among(axis(column).symbol, grid.cells(column))
        for column in grid.axes
    ]
    for name, texts in grid.own_search.items():
        tried = _among(name, list(map(parse_cell, texts))) if texts else name
        parts.append(f"{tried} (its own search)")
    if grid.offers_choice or grid.own_search:
        return listing(parts, len(parts))
    return f"{listing(parts)} alone (untuned)" if parts else "none (untuned)"


def _among(name: str, cells: list[Cell]) -> str:
    values = ", ".join(map(value, cells))
    return f"{name} ∈ {{{values}}}" if len(cells) > 1 else f"{name} = {values}"


def _kernels(analysis: Analysis, solver: str) -> str:
    recorded = analysis.run.manifest.solvers or {}
    uses = recorded[solver] if solver in recorded else _from_config(analysis, solver)
    if uses is None:
        return "not recorded"
    return " or ".join(_describe(analysis, solver, use) for use in uses) or "none"


def _from_config(analysis: Analysis, solver: str) -> list[KernelUse] | None:
    """Infer the kernel where the manifest lacks it, if it is certain."""
    kernel, recipe = analysis.run.config.kernel, analysis.run.config.solver.get(solver, {})
    if recipe.get("_target_") not in _KNOWN_CLASSES or recipe.keys() & {
        "kernel",
        "gamma",
        "degree",
    }:
        return None
    gamma = None if kernel.name == "linear" else "sweep" if kernel.sigma2 else "scale"
    return [KernelUse(name=kernel.name, gamma=gamma, degree=kernel.degree)]


def _describe(analysis: Analysis, solver: str, use: KernelUse) -> str:
    text = "the estimator's own" if use.name in (None, "default") else str(use.name)
    if use.degree is not None:
        text += f" of {_DEGREE_RULES.get(str(use.degree), f'degree {value(use.degree)}')}"
    if use.gamma == "sweep":
        grid = analysis.grids[solver]
        widths = [width for width in (SIGMA2, GAMMA) if width.column in grid.axes]
        rule = listing(axis_values(width, grid.cells(width.column)) for width in widths)
        rule = rule or "the sweep's γ"
    else:
        rule = _GAMMA_RULES.get(str(use.gamma), f"γ = {value(use.gamma)}")
    return text if use.gamma is None else f"{text} with {rule}"
