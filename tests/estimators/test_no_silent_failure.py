import signal
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from svmrepro import PSVM, SVM, UPSVM, UPSVMCV
from svmrepro.errors import DegenerateFitWarning, IllConditionedError, InputError
from tests.processes import Process
from tests.reference import gaussians, kernel_matrix, random_problem

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
every_solver = pytest.mark.parametrize(
    "model", [PSVM(), UPSVM(), UPSVMCV(), SVM(tol=1e-9)], ids=lambda m: type(m).__name__
)
both_kernels = pytest.mark.parametrize("kernel", ["linear", "rbf"])


def two_groups(positives, negatives):
    y = np.repeat([1, -1], [positives, negatives])
    return np.random.default_rng(0).normal(0, 0.3, (len(y), 2)) + y[:, None], y


def test_smo_on_unscaled_features_ends_at_its_cap_and_advises_scaling():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        model = SVM(100, kernel="linear", working_set_size=2).fit(X, y)
    assert (model.status_, model.n_iter_) == ("not_converged", 5_000_000)


def test_newton_steps_solve_those_features_and_prove_it():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVM(100, kernel="linear").fit(X, y)
    hinge = np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X)).sum()
    assert model.status_ == "ok"
    primal = (model.coef_**2).sum() / 2 + 100 * hinge
    assert primal == pytest.approx(model.dual_objective_, rel=1e-3)


def test_the_default_solver_also_ends_on_features_that_it_cannot_solve():
    X, y = random_problem(0, 60)
    with pytest.warns(ConvergenceWarning, match="Scale the features"):
        model = SVM(100, kernel="linear").fit(X * [1e9, 1, 1], y)
    assert model.status_ == "not_converged"


@pytest.mark.parametrize("counts", [(200, 200), (200, 199), (199, 200)])
def test_saturation_is_read_from_the_multipliers(counts):
    X, y = two_groups(*counts)
    with pytest.warns(DegenerateFitWarning, match="saturated"):
        assert SVM(1e-4, kernel="linear").fit(X, y).status_ == "saturated"
    assert SVM(1e-4, kernel="linear").fit(100 * X, y).status_ == "ok"


def test_predicting_one_class_is_reported_and_class_weights_cure_it():
    X, y = two_groups(380, 20)
    with pytest.warns(DegenerateFitWarning, match="class_weight"):
        assert UPSVM(1e-3, kernel="linear").fit(X, y).status_ == "one_class"
    balanced = UPSVM(1e-3, kernel="linear", class_weight="balanced").fit(X, y)
    assert (balanced.status_, balanced.score(X, y)) == ("ok", 1)


def awkward_data(fault):
    X, y = random_problem(0)
    return {
        "duplicate columns": (np.hstack([X, X, 3 * X]), y),
        "constant column": (np.column_stack([X, np.full(len(X), 0.1)]), y),
        "all constant": (np.ones_like(X), y),
        "opposite labels": (np.vstack([X, X[:9]]), np.append(y, -y[:9])),
    }[fault]


def ridge_by_svd(features, y, C, *, free_intercept):
    if free_intercept:
        features, base = features - features.mean(axis=0), y.mean()
    else:
        features, base = np.column_stack([features, np.ones(len(y))]), 0
    u, s, _ = np.linalg.svd(features, full_matrices=False)
    return base + u @ (s**2 / (s**2 + 1 / C) * (u.T @ (y - base)))


FAULTS = ["duplicate columns", "constant column", "all constant", "opposite labels"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("C", [1e-12, 1.0, 1e6, 1e12])
@both_kernels
@pytest.mark.parametrize("solver", [PSVM, UPSVM])
def test_proximal_solvers_are_right_on_awkward_data(solver, kernel, C, fault):
    X, y = awkward_data(fault)
    features = X
    if kernel == "rbf":
        features = kernel_matrix(X, X, "rbf")
        if solver is UPSVM:
            values, vectors = np.linalg.eigh(features)
            features = vectors[:, values > 1e-13] * np.sqrt(values[values > 1e-13])
    expected = ridge_by_svd(features, y, C, free_intercept=solver is UPSVM)
    try:
        model = solver(C, kernel=kernel, gamma=0.125).fit(X, y)
    except IllConditionedError:
        assert (kernel, C) == ("rbf", 1e12)
    else:
        assert_allclose(model.decision_function(X), expected, atol=1e-2 if C > 1e6 else 1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("C", [1e-12, 1.0, 1e6, 1e12])
@both_kernels
def test_svm_is_optimal_on_awkward_data_or_says_that_it_is_not(kernel, C, fault):
    X, y = awkward_data(fault)
    model = SVM(C, kernel=kernel, gamma=0.125, max_iter=20_000).fit(X, y)
    margins = y * model.decision_function(X)
    assert np.isfinite(margins).all()
    if model.status_ == "not_converged":
        assert C == 1e12
    else:
        assert (np.delete(margins, model.bounded_support_) > 0.99).all()
        assert (margins[model.support_] < 1.01).all()


@every_solver
@both_kernels
@pytest.mark.parametrize("d", [3, 100])
def test_an_offset_of_1e8_changes_nothing(model, kernel, d):
    X, y = random_problem(0, d=d)
    model = clone(model).set_params(kernel=kernel, gamma=0.125)
    found = model.fit(X + 1e8, y).decision_function(X + 1e8)
    if isinstance(model, PSVM) and kernel == "linear":
        # Its penalty on b ties it to the origin, so solve the stacked least squares instead.
        design = np.column_stack([X + 1e8, np.ones(len(y))])
        stacked = np.vstack([design, np.eye(d + 1)]), np.append(y, np.zeros(d + 1))
        expected = design @ np.linalg.lstsq(*stacked, rcond=0)[0]
    else:
        expected = model.fit(X, y).decision_function(X)
    assert_allclose(found, expected, atol=1e-4)


@every_solver
@both_kernels
@pytest.mark.parametrize("labels", [(0, 1), (2.0, 4.0), ("no", "yes"), (False, True)])
def test_labels_and_row_order_do_not_matter(model, kernel, labels):
    X, y = random_problem(0)
    model = clone(model).set_params(kernel=kernel)
    expected = model.fit(X, y).decision_function(X)
    named, order = np.array(labels)[(y + 1) // 2], np.random.default_rng(0).permutation(len(y))
    model.fit(X[order], named[order])
    assert_allclose(model.decision_function(X), expected, atol=1e-6)
    assert_array_equal(model.predict(X), np.array(labels)[(expected > 0) * 1], strict=True)


@every_solver
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_values_that_cannot_be_squared_are_refused(model, kernel, value):
    X, y = gaussians(20)
    X[7, 1] = value
    with pytest.raises(InputError, match="NaN, infinity"):
        clone(model).set_params(kernel=kernel, gamma=1.0).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [SVM(0), SVM(np.nan), UPSVM(np.inf), SVM(p=3), SVM(working_set_size=1), UPSVMCV(Cs=[])],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    with pytest.raises(InputError, match=r"parameter of \w+ must be"):
        model.fit(*gaussians(20))


def script(body):
    start = "import numpy as np\nfrom svmrepro import *\nrng = np.random.default_rng(0)\n"
    return start + textwrap.dedent(body)


def test_ctrl_c_stops_fits_that_would_take_hours(tmp_path):
    # The labels are noise. With the linear kernel, pair steps of about 1 must carry hundreds of
    # multipliers to 1e12, and the RBF fit is huge. Neither depends on rounding errors to last.
    body = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for n, options in [
            (500, dict(kernel="linear", working_set_size=2)),
            (500, dict(kernel="linear", selection="platt")),
            (200_000, dict(gamma=100.0)),
        ]:
            X, y = np.random.default_rng(0).normal(size=(n, 3)), np.arange(n) % 2
            SVM(1e12, max_iter=5000, **options).fit(X[:1500], y[:1500])
            try:
                print("<started>", flush=True)
                SVM(1e12, max_iter=-1, **options).fit(X, y)
            except KeyboardInterrupt:
                print("<stopped>", flush=True)
                if n > 500:  # uncaught, it must also end the process
                    raise
    """
    (tmp_path / "fits.py").write_text(script(body))
    with Process(["fits"], tmp_path) as child:
        for number in 1, 2, 3:
            child.until(lambda number=number: child.printed.count("<started>") == number)
            time.sleep(0.5)
            child.popen.send_signal(signal.SIGINT)
        assert (child.exit_code(), child.printed.count("<stopped>")) == (-signal.SIGINT, 3)


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is read on Linux only")
def test_a_matrix_beyond_a_memory_cap_is_not_stored_or_is_refused_with_the_way_out():
    body = """
        import psutil, resource
        X, y = rng.normal(size=(10_000, 20)), np.arange(10_000) % 2
        UPSVM(n_centers=50).fit(X, y)
        cap = psutil.Process().memory_info().vms + 2**29
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for model in PSVM(n_centers=9000), UPSVMCV(), UPSVM(0.01), UPSVM(n_centers=50):
            try:
                print(model.fit(X, y).status_)
            except MemoryError as error:
                print(error)
    """
    printed = subprocess.check_output([sys.executable, "-c", script(body)], text=True)
    *refusals, full, reduced = printed.splitlines()
    assert (len(refusals), full, reduced) == (2, "ok", "ok")
    assert all(word in line for line in refusals for word in ("GiB", "n_centers", "SVM"))
