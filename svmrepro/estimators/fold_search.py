"""A search over C and γ on given folds, for rows that cannot be left out one by one."""

from sklearn.model_selection import GridSearchCV

from svmrepro.estimators import parameters


class FoldSearch(GridSearchCV):
    """`GridSearchCV` that shows its choice and its status as `UPSVMCV` does."""

    _own_search = parameters.OWN_SEARCH

    @property
    def C_(self) -> float:
        return self.best_params_["C"]

    @property
    def gamma_(self) -> float | None:
        kernel = self.best_estimator_._kernel
        return kernel.gamma if kernel.uses_gamma else None

    @property
    def status_(self) -> str:
        return self.best_estimator_.status_
