"""Models that the first release pickled. Never write these files again with later code."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

FOLDER = Path(__file__).parents[1] / "saved_models_v1"
SAVED = json.loads((FOLDER / "expected.json").read_text())
X, y, NEW = (np.array(SAVED[name]) for name in ("X", "y", "new"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load(name):
    return pickle.loads((FOLDER / f"{name}.pkl").read_bytes())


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
