"""How an estimator offers a search over C and γ that is quicker than a fit for each setting.

`_own_search`
    A class attribute that maps each parameter to the parameter which lists its candidates, as in
    `{"C": "Cs"}`. The estimator chooses among them in `fit`, and keeps its choice as `C_`. If it
    has the parameter `scoring`, that receives the sweep's metric.
`_score_grid(Cs, gammas, folds, scoring)`
    A method that returns the scores of shape (n_Cs, n_gammas, n_folds), from work that the
    settings share. `tune` calls it with folds of (X_train, y_train, X_test, y_test), and fits any
    setting whose score is NaN on its own.
`_leaves_one_out`
    A class attribute of a search for which `cv=None` means leave-one-out. It is given folds only
    where the rows are not independent.
"""

from collections.abc import Callable
from typing import Any

from svmrepro.datasets.base import SearchFolds

_DEFAULT_FOLDS = 5


def own_search(estimator: Any) -> dict[str, str]:
    return getattr(type(estimator), "_own_search", {})


def follow_rule(estimator: Any, folds: SearchFolds, random_state: int) -> None:
    """Make a solver that searches, such as SVMCV or GridSearchCV, use the data's own folds."""
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    name = type(last).__name__
    # CalibratedClassifierCV chooses nothing, and needs every row to be tested once.
    is_search = own_search(last) or (name.endswith("CV") and name != "CalibratedClassifierCV")
    n_folds = getattr(last, "cv", "")
    if n_folds is None and hasattr(last, "_leaves_one_out") and not folds.protocol.rule.column:
        return
    if is_search and isinstance(n_folds, int | None):
        last.set_params(cv=folds.divide(n_folds or _DEFAULT_FOLDS, random_state))


def grid_search(estimator: Any) -> Callable | None:
    solver = solver_of(estimator)
    # A user's subclass may train in another way, so it does not inherit the offer.
    may_inherit = type(solver).__module__.startswith("svmrepro.") and hasattr(solver, "_score_grid")
    offers = (may_inherit or "_score_grid" in vars(type(solver))) and hasattr(solver, "C")
    return estimator._score_grid if offers else None


def solver_of(model: Any) -> Any:
    """The estimator inside a `ScaledTarget`, after any fit. Any other model is its own solver."""
    from svmrepro.estimators.scaled_target import ScaledTarget  # which loads scikit-learn

    return vars(model).get("regressor_", model.regressor) if type(model) is ScaledTarget else model
