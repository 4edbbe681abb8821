"""What the large-margin models add to `KernelModel`: the solver's options and its certificate."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.estimators.base import Diagnosis, KernelModel
from svmrepro.estimators.multiclass import coef_is_large
from svmrepro.estimators.validation import RegressionSet, TrainingSet
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import Formulation
from svmrepro.solvers.smo.search import search_grid
from svmrepro.solvers.smo.train import train_classifier
from svmrepro.solvers.solution import Certificate, Solution


class MarginModel(KernelModel):
    """A model that is solved in its dual form, until the KKT gap is within `tol`."""

    tol: float
    cache_size: float
    max_iter: Any
    n_iter_: Any

    @abstractmethod
    def _options(self) -> Options: ...

    def _held_out_values(
        self, kernels: list, X: Any, codes: ndarray, folds: list, Cs: ndarray
    ) -> Any:
        """What `grid.search` scores. A regressor has neither `p` nor `multi_class`."""
        settings = getattr(self, "p", 1), getattr(self, "multi_class", ""), self._options()
        return search_grid(kernels, X, codes, folds, Cs, *settings)

    def _costs(self, data: TrainingSet | RegressionSet) -> ndarray:
        """Each sample's weight, times C if the model has one."""
        C = float(getattr(self, "C", 1.0))
        return np.full(data.X.shape[0], C) if data.weights is None else C * data.weights

    def _solve_classes(
        self, formulation: Formulation, data: TrainingSet, **more: ndarray | None
    ) -> Solution:
        return train_classifier(
            formulation,
            self._kernel,
            data.X,
            data.codes,
            self._costs(data),
            self._options(),
            pairwise=self._is_pairwise,
            keep_coef=not coef_is_large(data),
            **more,
        )

    def _store(self, data: Any, solution: Solution) -> None:
        super()._store(data, solution)
        certificate = certificate_of(solution)
        self.n_iter_ = int(certificate.steps.sum())
        self.n_kernel_evaluations_ = certificate.kernel_evaluations
        self.kkt_gap_, self.duality_gap_ = certificate.kkt_gap, certificate.duality_gap
        self.dual_objective_ = certificate.dual_objective
        self.bounded_support_ = self.support_[certificate.bounded]
        self.free_support_ = self.support_[~certificate.bounded]
        self._drop_large_coef()

    def _drop_large_coef(self) -> None:
        """Forget `coef_` if it would add much to the size of sparse support vectors."""
        stored = self.__dict__
        is_sparse = sparse.issparse(stored.get("support_vectors_"))
        if is_sparse and np.size(stored.get("coef_", ())) > self.support_vectors_.nnz:
            del stored["coef_"]

    def _diagnose(self, data: Any, solution: Solution) -> Diagnosis:
        certificate = certificate_of(solution)
        is_short = certificate.out_of_steps or certificate.kkt_gap > self.tol
        if not solution.warning and is_short:
            return self._not_converged(certificate)
        if not solution.warning and certificate.saturated:
            return Diagnosis(
                "saturated",
                "saturated: every multiplier of the class with less weight is at its bound, so the "
                "intercept is not determined. Raise C, set class_weight if the classes are of "
                "unequal size, or use UPSVM.",
            )
        return super()._diagnose(data, solution)

    def _not_converged(self, certificate: Certificate) -> Diagnosis:
        cause = "" if certificate.out_of_steps else ", because of rounding errors"
        return Diagnosis(
            "not_converged",
            f"stopped after {certificate.steps.sum():,} steps with a KKT gap of "
            f"{certificate.kkt_gap:.3g}, above tol={self.tol:g}{cause}. Scale the features (with "
            "StandardScaler, for example), remove samples that lie far from the rest, "
            f"{'lower C ' if hasattr(self, 'C') else ''}or raise {'tol' if cause else 'max_iter'}.",
        )


def certificate_of(solution: Solution) -> Certificate:
    assert solution.certificate is not None
    return solution.certificate
