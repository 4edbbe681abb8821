"""Which of a run's solvers is Platt's SMO, and which today's. Its rule says so, not its name."""

from svmrepro.analysis.sweep import Analysis

PLATT, MODERN = "Platt's SMO", "second-order SMO"
_RULES = {"platt": PLATT, "second_order": MODERN}
_BY_DEFAULT = {"smo": "second_order", "smo_platt": "platt"}


def smo_kinds(analysis: Analysis) -> dict[str, str]:
    """`PLATT` or `MODERN` for each of the run's solvers that is one of them."""
    recipes = analysis.run.config.solver
    rules = {
        name: str(recipes[name].get("selection", rule))
        for name, rule in _BY_DEFAULT.items()
        if name in recipes
    }
    return {name: _RULES[rule] for name, rule in rules.items() if rule in _RULES}


def smo_of_kind(analysis: Analysis, kind: str) -> str:
    """The name of the solver of this kind. Without one it is `kind`, for a sentence to name."""
    return next((name for name, its in smo_kinds(analysis).items() if its == kind), kind)


def renamed_smos(analysis: Analysis) -> list[str]:
    """A sentence for each SMO whose rule is not the one that its name suggests."""
    recipes, kinds = analysis.run.config.solver, smo_kinds(analysis)
    return [
        f"In this run, the solver {name} has selection={recipes[name]['selection']}, so the claims "
        f"count it as {kinds.get(name, f'neither {PLATT} nor {MODERN}')}."
        for name, rule in _BY_DEFAULT.items()
        if recipes.get(name, {}).get("selection", rule) != rule
    ]
