"""Pickles of format 1 (commit 6f5da35) and format 2 (18f9069). Never write them again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone, is_regressor

FOLDER = Path(__file__).parents[1] / "saved_models_v1"
SAVED = json.loads((FOLDER / "expected.json").read_text())
X, y, NEW = (np.array(SAVED[name]) for name in ("X", "y", "new"))
FOLDER_2 = FOLDER.with_name("saved_models_v2")
SAVED_2 = json.loads((FOLDER_2 / "expected.json").read_text())

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning",
    "ignore::svmrepro.errors.GridEdgeWarning",
)


def load(name, folder=FOLDER):
    return pickle.loads((folder / f"{name}.pkl").read_bytes())


@pytest.mark.parametrize("name", SAVED["decision_values"])
def test_a_saved_model_gives_its_decision_values(name):
    model, expected = load(name), SAVED["decision_values"][name]
    assert_allclose(model.decision_function(NEW), expected, atol=1e-10)
    assert set(model.predict(NEW)) <= set(model.classes_)
    again = pickle.loads(pickle.dumps(model))
    assert_allclose(again.decision_function(NEW), expected, atol=1e-10)


@pytest.mark.parametrize("name", SAVED["decision_values"])
def test_a_saved_model_has_every_parameter_and_can_be_fitted_again(name):
    model = load(name)
    assert model.get_params().keys() == type(model)().get_params().keys()
    fresh = clone(model).fit(X, y)
    assert_allclose(model.fit(X, y).decision_function(NEW), fresh.decision_function(NEW))


@pytest.mark.parametrize("name", ["psvm_half_streamed", "upsvm_half_streamed"])
def test_a_model_saved_between_chunks_takes_the_rest(name):
    model = load(name).partial_fit(X[18:], y[18:])
    whole = clone(model).fit(X, y)
    assert_allclose(model.decision_function(NEW), whole.decision_function(NEW), atol=1e-10)


@pytest.mark.parametrize("name", SAVED_2["models"])
def test_a_model_of_format_2_answers_as_it_did_and_can_be_fitted_again(name):
    model, expected = load(name, FOLDER_2), SAVED_2["models"][name]
    rows, new = np.array(SAVED_2["X"]), np.array(SAVED_2["new"])
    if "precomputed" in name:
        rows, new = rows @ rows.T, new @ rows.T
    if "sparse" in name:
        rows, new = sparse.csr_matrix(rows), sparse.csr_matrix(new)
    for copy in (model, pickle.loads(pickle.dumps(model))):
        for method, answer in expected["methods"].items():
            assert_allclose(getattr(copy, method)(new), answer, atol=1e-10, err_msg=method)
        for attribute, value in expected["attributes"].items():
            found = getattr(copy, attribute)
            found = found.toarray() if sparse.issparse(found) else np.asarray(found)
            assert_allclose(found.tolist(), value, atol=1e-10, err_msg=attribute)
    assert model.get_params().keys() == type(model)().get_params().keys()
    target = SAVED_2["target" if is_regressor(model) else "y"]
    fresh = clone(model).fit(rows, target)
    assert_allclose(model.fit(rows, target).predict(new), fresh.predict(new))
