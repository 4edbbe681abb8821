import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

from svmrepro import PSVM, UPSVM, UPSVR
from svmrepro.errors import DegenerateFitWarning, IllConditionedError
from tests.reference import gaussians, random_problem

ROWS = (1, 39, 0, 100, 5, 5, 5, 5, 20, 20)
KERNELS = [
    {"kernel": "linear"},
    {"n_centers": 30, "random_state": 0},
    {"n_centers": 12, "random_state": 1, "kernel": "poly", "coef0": 1},
]


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def in_blocks(X):
    return da.from_array(X, (ROWS, *[2] * (X.ndim - 1)))


def values(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def assert_same_model(model, X, y, weights=None, cut=in_blocks):
    whole = clone(model).fit(X, y, weights)
    model.fit(cut(X), da.from_array(y, 77), weights)
    assert model.status_ == whole.status_ == "ok"
    assert_allclose(values(model, cut(X)).compute(), values(whole, X), rtol=0, atol=1e-8)
    assert vars(model).keys() == vars(whole).keys()
    for name in vars(whole).keys() & {"support_", "classes_", "n_support_"}:
        assert_array_equal(getattr(model, name), getattr(whole, name))


@pytest.mark.parametrize("options", KERNELS)
@pytest.mark.parametrize("solver", [PSVM, UPSVM])
@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "dag"), (4, "ovr"), (4, "ovo")])
def test_classifiers_equal_those_in_memory_on_blocks_sorted_by_class(
    solver, options, n_classes, multi_class
):
    X, y = make_blobs(200, 5, centers=n_classes, cluster_std=4, shuffle=False, random_state=0)
    model = solver(multi_class=multi_class, **options)
    assert_same_model(model, X, np.array(list("dcba"))[y])
    weights = np.random.default_rng(0).integers(0, 3, 200) * (np.arange(200) >= 40)
    assert_same_model(model.set_params(class_weight="balanced"), X, y, weights)


@pytest.mark.parametrize("options", KERNELS)
@pytest.mark.parametrize("several", [False, True])
def test_upsvr_equals_the_one_in_memory(options, several):
    X = random_problem(0, 200, 5)[0]
    y = np.sin(X[:, :3] if several else X[:, 0]) + 100
    assert_same_model(UPSVR(**options), X.astype("f4"), y, np.arange(200) % 4)


def test_the_same_centres_are_dropped_where_they_nearly_repeat():
    model = UPSVM(gamma=0.125, n_centers=150, random_state=0)
    assert_same_model(model, *gaussians(1000), cut=lambda X: da.from_array(X, (300, -1)))
    assert len(model.support_) < 150


@pytest.mark.parametrize("options", KERNELS[:2])
def test_sparse_blocks_and_a_class_of_weight_zero(options):
    X, y = make_blobs(200, 5, centers=3, random_state=0)
    model = UPSVM(class_weight={1: 0, 2: 3}, **options)

    def cut(X):
        return da.from_array(X, (50, -1)).map_blocks(sparse.csr_matrix)

    assert_same_model(model, X * (X > 0), y, cut=cut)
    assert model.classes_.tolist() == [0, 2]


@pytest.mark.parametrize("solver", [PSVM, UPSVM, UPSVR])
def test_what_the_sums_cannot_resolve_is_solved_by_qr_on_the_blocks(solver):
    X, y = random_problem(0, 200)
    X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    X *= 1e7
    model, whole = solver(kernel="linear").fit(in_blocks(X), y), solver(kernel="linear").fit(X, y)
    assert model.status_ == "ok"
    assert_allclose(values(model, X), values(whole, X), atol=1e-7)


def test_a_filtered_array_of_unknown_length_is_fitted_and_predicted():
    X, y = random_problem(0, 200)
    kept, lazy = in_blocks(X[:, 0] > 0), in_blocks(X)
    model = UPSVM(kernel="linear").fit(lazy[kept], in_blocks(y)[kept], 2.0)
    whole = UPSVM(2, kernel="linear").fit(X[X[:, 0] > 0], y[X[:, 0] > 0])
    assert_array_equal(model.predict(lazy[kept]).compute(), whole.predict(X[X[:, 0] > 0]))


def test_prediction_is_lazy_and_a_later_fit_does_not_change_it():
    (X, y), reads = random_problem(0, 200), []
    lazy = da.from_array(X, (50, -1)).map_blocks(lambda x: reads.append(1) or x, meta=X[:0])
    model = UPSVM().fit(X, y)
    expected, predicted = model.predict(X), model.predict(lazy)
    model.fit(X, -y)
    assert (reads, predicted.shape, predicted.dtype) == ([], (200,), y.dtype)
    assert_array_equal(predicted.compute(), expected)
    with pytest.raises(ValueError, match="2 features"):
        model.predict(lazy[:, :2])
    with pytest.raises(NotFittedError):
        UPSVR().predict(lazy)


def test_a_linear_fit_reads_x_once_and_partial_fit_goes_on_from_it():
    (X, y), reads = random_problem(0, 240), []
    lazy = da.from_array(X[:200], (50, -1)).map_blocks(lambda x: reads.append(1) or x, meta=X[:0])
    model = UPSVR(kernel="linear").fit(lazy, y[:200]).partial_fit(X[200:], 3 * y[200:])
    whole = UPSVR(kernel="linear").fit(X, np.append(y[:200], 3 * y[200:]))
    assert len(reads) == 4
    assert_allclose(model.coef_, whole.coef_)


def test_the_full_kernel_gathers_the_rows_unless_they_cannot_fit():
    X, y = random_problem(0, 200)
    assert_allclose(UPSVM().fit(in_blocks(X), y).dual_coef_, UPSVM().fit(X, y).dual_coef_)
    with pytest.raises(MemoryError, match="n_centers"):
        UPSVM().fit(da.zeros((10**10, 100), chunks=(10**9, -1)), da.zeros(10**10, chunks=10**9))


def test_a_model_that_predicts_one_class_says_so():
    X = random_problem(0, 200)[0]
    with pytest.warns(DegenerateFitWarning, match="single class"):
        model = UPSVM(1e-6, kernel="linear").fit(in_blocks(X), np.arange(200) < 9)
    assert model.status_ == "one_class"


def test_bad_input_is_named():
    X, y = random_problem(0, 200)
    gap = np.where(np.arange(200) == 150, np.nan, 1)
    for solver, arguments, cause in [
        (UPSVM, (in_blocks(X * gap[:, None]), y), "NaN"),
        (UPSVM, (in_blocks(X * 1e200), y), "overflow"),
        (UPSVM, (in_blocks(X), y * gap), "NaN"),
        (UPSVR, (in_blocks(X), y * gap), "NaN"),
        (UPSVM, (in_blocks(X), y[1:]), "200 rows"),
        (UPSVM, (in_blocks(X), None), "y is None"),
        (UPSVM, (in_blocks(X[:, 0]), y), "two dimensions"),
        (UPSVM, (in_blocks(X), X[:, 0]), "class labels"),
        (UPSVM, (in_blocks(X), y * y), "only one class"),
        (UPSVM, (in_blocks(X), y, in_blocks(y)), "negative"),
        (UPSVR, (in_blocks(X), y, 0 * y), "zero"),
    ]:
        with pytest.raises(ValueError, match=cause):
            solver(kernel="linear").fit(*arguments)
    with pytest.raises(IllConditionedError, match="semi-definite"):
        UPSVM(kernel="sigmoid", n_centers=20, random_state=0).fit(in_blocks(X), y)


def test_a_worker_in_another_process_gives_the_same_models():
    X, y = random_problem(0, 200)
    ports = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(
        n_workers=1, host="127.0.0.1", scheduler_kwargs={"dashboard": False}, **ports
    )
    with cluster, Client(cluster):
        assert_same_model(UPSVM(kernel="linear"), X, y)
        assert_same_model(UPSVR(n_centers=20, random_state=0), X, y)
