import pytest

from svmrepro.config import sweep_jobs
from svmrepro.harness.description import describe_solver

SVC = {"_target_": "sklearn.svm.SVC"}
SCALED_RBF = {"name": "rbf", "gamma": "scale"}


def sklearn(target, **fields):
    return {"_target_": f"sklearn.{target}", **fields}


def pipeline(**steps):
    return sklearn("pipeline.Pipeline", steps=[list(step) for step in steps.items()])


def search(estimator, grid):
    return sklearn("model_selection.GridSearchCV", estimator=estimator, param_grid=grid)


def described(recipe, line=""):
    config = sweep_jobs(["solver=libsvm", *line.split()])[0].config
    config = config.model_copy(update={"solver": {"mine": {"C_parameter": None} | recipe}})
    return [use.model_dump(exclude_none=True) for use in describe_solver("mine", config)]


@pytest.mark.parametrize(
    ("recipe", "line", "expected"),
    [
        (SVC, "", [{"name": "linear"}]),
        (SVC, "kernel=rbf", [SCALED_RBF]),
        (SVC | {"kernel": "rbf", "gamma": 2}, "", [{"name": "rbf", "gamma": 2}]),
        (
            SVC,
            "kernel=poly kernel.sigma2=4",
            [{"name": "poly", "gamma": "sweep", "degree": 3, "coef0": 0}],
        ),
        (sklearn("semi_supervised.LabelSpreading"), "kernel=rbf", [SCALED_RBF]),
        (sklearn("linear_model.LogisticRegression"), "kernel=rbf", []),
        (sklearn("gaussian_process.GaussianProcessClassifier"), "", [{"name": "default"}]),
        (pipeline(svm=SVC | {"kernel": "linear"}), "kernel=rbf", [{"name": "linear"}]),
    ],
)
def test_the_kernel_is_the_solvers_own_or_the_sweeps(recipe, line, expected):
    assert described(recipe, line) == expected


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (pipeline(svm={"_target_": "svmrepro.SVM", "kernel": "rbf"}), [SCALED_RBF]),
        (
            pipeline(kernel=sklearn("kernel_approximation.Nystroem"), svm=sklearn("svm.LinearSVC")),
            [{"name": "rbf", "gamma": "default"}],
        ),
        (search(SVC, {"C": [1, 2]}), [SCALED_RBF]),
        (
            search(pipeline(svm=SVC), {"svm__gamma": [1, 2]}),
            [{"name": "rbf", "gamma": "search"}],
        ),
        (
            search(SVC, [{"kernel": ["linear"]}, {"gamma": [0.5]}]),
            [{"name": "linear"}, {"name": "rbf", "gamma": 0.5}],
        ),
        (search(pipeline(svm=SVC), {"svm": [SVC | {"kernel": "linear"}]}), [{"name": "linear"}]),
        (
            sklearn(
                "ensemble.VotingClassifier",
                estimators=[[name, search(SVC, {"kernel": ["linear"]})] for name in "ab"],
            ),
            [{"name": "linear"}],
        ),
    ],
)
def test_kernels_are_found_inside_pipelines_and_searches(recipe, expected):
    assert described(recipe) == expected
