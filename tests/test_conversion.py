"""`to_sklearn`. These tests also pin the private attributes of scikit-learn that it sets."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file, make_blobs
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from svmrepro import (
    PSVM,
    SVC,
    SVM,
    SVMCV,
    SVR,
    SVRCV,
    UPSVM,
    UPSVMCV,
    UPSVR,
    UPSVRCV,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    to_sklearn,
)
from svmrepro.cli import main
from svmrepro.errors import InputError
from svmrepro.estimators.scaled_target import ScaledTarget
from svmrepro.harness.measure.scoring import Scorer

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.GridEdgeWarning")
HERE = Path(__file__).parent
METHODS = ("decision_function", "predict_proba", "score_samples")
MODELS = [
    SVC(probability=True),
    SVC(kernel="sigmoid"),
    SVC(kernel="linear"),
    NuSVC(kernel="poly", coef0=1, probability=True),
    SVM(p=2),
    SVM(multi_class="ovr"),
    SVMCV(Cs=[1, 10], gammas=[0.1], probability=True),
    PSVM(n_centers=20),
    PSVM(kernel="linear"),
    UPSVM(multi_class="ovo"),
    UPSVM(kernel="linear", multi_class="ovo"),
    UPSVMCV(gammas=[0.1, 1]),
    LinearSVC(),
    SVR(),
    NuSVR(kernel="linear"),
    UPSVR(),
    UPSVR(kernel="linear"),
    UPSVRCV(3),
    SVRCV(2, 1, 1, cv=2),
    LinearSVR(),
    OneClassSVM(),
    ScaledTarget(NuSVR()),
]


def problem(model, n_classes=4):
    X, y = make_blobs(120, 3, centers=n_classes, cluster_std=3, random_state=0)
    y = np.array(list("dbca"))[y] if is_classifier(model) else y + X[:, 0] / 9
    return X[:80] / 5, y[:80], X[80:] / 5


def assert_answers_alike(model, X):
    before = pickle.dumps(model)
    content = pickle.dumps(to_sklearn(model))
    assert b"svmrepro" not in content
    assert pickle.dumps(model) == before
    converted, expected = pickle.loads(content), model.predict(X)
    compare = assert_allclose if expected.dtype.kind == "f" else assert_array_equal
    compare(converted.predict(X), expected)
    for method in (name for name in METHODS if hasattr(model, name)):
        assert_allclose(getattr(converted, method)(X), getattr(model, method)(X), atol=1e-9)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_every_estimator_gives_the_same_answers(model, n_classes):
    X, y, new = problem(model, n_classes)
    for form in np.float32, sparse.csr_matrix, lambda X: pd.DataFrame(X, columns=list("xyz")):
        assert_answers_alike(clone(model).fit(form(X), y), form(new.astype("f4").astype(float)))


@pytest.mark.parametrize(
    "model", [SVC(decision_function_shape="ovo"), SVM(multi_class="ovr"), UPSVM(), SVR()], ids=repr
)
def test_a_kernel_matrix_and_a_kernel_function(model):
    X, y, new = problem(model)
    weights = np.arange(len(y)) % 3
    model = clone(model).set_params(kernel="precomputed").fit(laplacian_kernel(X), y, weights)
    assert_answers_alike(model, laplacian_kernel(new, X))
    assert_answers_alike(model.set_params(kernel=laplacian_kernel).fit(X, y, weights), new)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_targets", [1, 2])
def test_several_targets(kernel, n_targets):
    X, _, new = problem(UPSVR())
    for model in UPSVR(kernel=kernel), UPSVRCV(2, kernel=kernel):
        assert_answers_alike(model.fit(X, X[:, :n_targets] ** 2), new)


@pytest.mark.parametrize(
    "holder",
    [
        make_pipeline(StandardScaler(), UPSVM()),
        GridSearchCV(SVM(), {"p": [1, 2]}, cv=2),
        CalibratedClassifierCV(SVMCV(Cs=[1], gammas=[1]), cv=2),
        BaggingClassifier(PSVM(), 3, random_state=0),
        GridSearchCV(SVC(), {"C": [1, 2]}, cv=2, scoring=Scorer("accuracy")),
        UPSVMCV([1, 2], cv=2, scoring=Scorer("accuracy")),
        *(ScaledTarget(each) for each in (SVR(), LinearSVR(), UPSVR(), UPSVR(kernel="linear"))),
        ScaledTarget(GridSearchCV(NuSVR(), {"C": [1, 2]}, cv=2), "minmax"),
        GridSearchCV(ScaledTarget(SVR()), {"regressor__C": [1, 2]}, cv=2),
    ],
    ids=lambda holder: type(holder).__name__,
)
def test_models_inside_others(holder):
    X, y, new = problem(holder)
    assert_answers_alike(holder.fit(X, y), new)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_a_converted_model_has_every_attribute_that_prediction_may_read(name):
    theirs = getattr(svm, name)()
    X, y, _ = problem(theirs)
    ours = to_sklearn(globals()[name]().fit(X, y))
    assert vars(theirs.fit(X, y)).keys() - vars(ours).keys() <= {"_num_iter"}
    assert ours.get_params() == theirs.get_params()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_model_without_support_vectors(form, kernel):
    X, y, new = problem(SVR())
    assert_answers_alike(SVR(kernel=kernel, epsilon=99).fit(form(X), y), form(new))


def test_what_has_no_equivalent_is_refused_by_name():
    class Mine(SVC):
        pass

    X, y, _ = problem(SVM())
    with pytest.raises(InputError, match="SVM with multi_class='dag'"):
        to_sklearn(make_pipeline(SVM(multi_class="dag")).fit(X, y))
    with pytest.raises(InputError, match="Mine, a subclass"):
        to_sklearn(Mine().fit(X, y))
    with pytest.raises(InputError, match="SVC with a sigmoid for each class"):
        to_sklearn(joblib.load(HERE / "saved_models_v2" / "svc_rbf_3_probability.pkl"))
    with pytest.raises(NotFittedError):
        to_sklearn(SVC())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_the_command_in_format_1():
    folder = HERE / "saved_runs_v2"
    rows = pd.read_csv(folder / "sets" / "patients.csv").iloc[:, :-1]
    assert_answers_alike(joblib.load(folder / "patients_svm_cv.joblib"), rows)


def saved_by_fit(path, solver="upsvm"):
    data = ["dataset=file", f"dataset.path={path}", "dataset.folds=2"]
    sweep = [f"solver={solver}", "C=1", "repeats=2", "n_jobs=1", f"output={path}.run"]
    assert main(["run", *data, *sweep]) == main(["fit", f"{path}.run", f"{path}.joblib"]) == 0
    return joblib.load(f"{path}.joblib")


@pytest.mark.filterwarnings("ignore:.*words that training lacks")
def test_a_table_model_of_the_command_with_each_scaling(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"colour": rng.choice(["red", "blue"], 600), "size": rng.normal(9, 3, 600)}
    )
    table["town"] = [
        f"town {chr(65 + k % 26)}{chr(65 + k // 26)}" for k in rng.integers(130, size=600)
    ]
    table["kind"] = np.where(table["size"] + 3 * (table["colour"] == "red") > 10, "big", "small")
    table.loc[3, "size"] = table.loc[5, "colour"] = np.nan
    table.to_csv(tmp_path / "rows.csv", index=False)
    model, X = saved_by_fit(tmp_path / "rows.csv"), table.iloc[:, :-1]
    new = X[:60].replace({"blue": "green", "town AA": "elsewhere"})
    for scale in "standard", "minmax", "none":
        assert_answers_alike(model.set_params(features__scale=scale).fit(X, table["kind"]), new)
    words = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour", "town"]))
    model.set_params(features__scale=None, classifier=make_pipeline(words, SVC()))
    assert_answers_alike(model.fit(X, table["kind"]), new.iloc[:, ::-1])


def test_a_regression_model_of_the_command(tmp_path):
    X, y, _ = problem(SVR())
    table = pd.DataFrame(X).add_prefix("x").assign(price=100 * y)
    table.to_csv(tmp_path / "rows.csv", index=False)
    model = saved_by_fit(tmp_path / "rows.csv", "upsvr")
    assert_answers_alike(model, table.iloc[:, :-1])


def test_a_libsvm_model_of_the_command_with_each_scaling(tmp_path):
    X, y = make_blobs(60, 5, centers=2, random_state=0)
    X = sparse.csr_matrix(X * (X > 0))
    dump_svmlight_file(X, y, str(tmp_path / "rows"), zero_based=False)
    model = saved_by_fit(tmp_path / "rows")
    for scale in "standard", "minmax", "none":
        assert_answers_alike(model.set_params(features__scale=scale).fit(X, y), X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.filterwarnings("ignore::FutureWarning")  # skl2onnx reads `probA_`
def test_the_way_through_onnx(model, n_classes):
    skl2onnx, runtime = map(pytest.importorskip, ["skl2onnx", "onnxruntime"])
    X, y, new = problem(model, n_classes)
    # skl2onnx itself refuses a LinearSVC in a Pipeline.
    model = (
        clone(model)
        if isinstance(model, LinearSVC)
        else make_pipeline(StandardScaler(), clone(model))
    )
    model, new = model.fit(X, y), new.astype("f4")
    graph = skl2onnx.to_onnx(to_sklearn(model), new, target_opset={"": 18, "ai.onnx.ml": 3})
    answers = runtime.InferenceSession(graph.SerializeToString()).run(None, {"X": new})
    if is_classifier(model):
        assert_array_equal(answers[0], model.predict(new))
    else:
        assert_allclose(answers[0].ravel(), model.predict(new), atol=1e-4)
    if hasattr(model, "predict_proba"):
        assert_allclose(pd.DataFrame(answers[1]), model.predict_proba(new), atol=1e-4)
