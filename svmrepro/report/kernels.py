"""Says which kernel and which γ each solver of a sweep really had."""

from collections import defaultdict

from svmrepro.analysis.summary import axes_of
from svmrepro.analysis.sweep import Analysis
from svmrepro.columns.axes import GAMMA, SIGMA2
from svmrepro.common.text import listing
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


def describe_kernels(analysis: Analysis) -> str:
    """For example "Kernel: linear.", or "Kernels: linear for PSVM and UPSVM; none for tree."."""
    recorded = analysis.run.manifest.solvers or {}
    solvers = defaultdict(list)
    for solver in analysis.solvers:
        uses = recorded[solver] if solver in recorded else _from_config(analysis, solver)
        texts = ["not recorded"] if uses is None else [_describe(analysis, solver, u) for u in uses]
        solvers[" or ".join(texts) or "none"].append(solver_name(solver))
    if len(solvers) == 1:
        return f"Kernel: {next(iter(solvers))}."
    return f"Kernels: {'; '.join(f'{text} for {listing(of)}' for text, of in solvers.items())}."


def _from_config(analysis: Analysis, solver: str) -> list[KernelUse] | None:
    """Infer the kernel where the manifest lacks it, as in the first release, if it is certain."""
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
    if use.gamma == "sweep" and analysis.is_tuned:
        kernel = analysis.run.config.kernel
        rule = axis_values(GAMMA if kernel.gamma else SIGMA2, kernel.widths or [])
    elif use.gamma == "sweep":
        settings = analysis.summary[analysis.summary["solver"] == solver].dropna(axis=1, how="all")
        widths = [axis for axis in axes_of(settings) if axis in (SIGMA2, GAMMA)]
        rule = listing(axis_values(axis, sorted(settings[axis.column].unique())) for axis in widths)
    else:
        rule = _GAMMA_RULES.get(str(use.gamma), f"γ = {value(use.gamma)}")
    return text if use.gamma is None else f"{text} with {rule}"
