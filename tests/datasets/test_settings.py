"""The saved form of the `dataset` section, and what checking it imports."""

import json
import subprocess
import sys

import pytest

from svmrepro.datasets import load_dataset, normalise_dataset
from svmrepro.errors import InputError

SIZES = {"n_train": 4e2, "n_test": 1000, "balance": 0.5}
DISC = {"radius": 1, "center": [0, 0]}
CIRCLES = {"name": "c", "kind": "circles", "uniform_in": "area", "positive": DISC, "negative": DISC}


def gaussians(**component):
    positive = {"mean": [0, 0], "covariance": 1} | component
    negative = [{"covariance": [4, 4], "mean": [2, 0], "weight": 2}]
    return {"kind": "gaussians", "name": "g", "positive": positive, "negative": negative, **SIZES}


def test_the_saved_form_and_the_fingerprint_are_those_of_format_1():
    section = gaussians(covariance=[[2, 1], [1, 2]])
    assert json.dumps(normalise_dataset(section)) == (
        '{"name": "g", "kind": "gaussians", "n_train": 400, "n_test": 1000, "balance": 0.5, '
        '"positive": [{"weight": 1.0, "mean": [0.0, 0.0], '
        '"covariance": [[2.0, 1.0], [1.0, 2.0]]}], '
        '"negative": [{"weight": 2.0, "mean": [2.0, 0.0], "covariance": [4.0, 4.0]}]}'
    )
    assert load_dataset(section).fingerprint.startswith("f64a3bf6b888d588")


@pytest.mark.parametrize(
    ("component", "message"),
    [
        ({"means": 1}, "Unknown key dataset.positive.means. Did you mean mean?"),
        ({"mean": []}, "dataset.positive.mean is an empty list"),
        ({"mean": [0, "x"]}, "dataset.positive.mean must be a finite number, but is 'x'"),
        ({"weight": True}, "dataset.positive.weight must be a finite number, but is True"),
        ({"covariance": 0}, "dataset.positive.covariance must be greater than 0"),
        ({"covariance": [1, -1]}, "dataset.positive.covariance must be greater than 0"),
        ({"covariance": []}, "2 variances or a 2 × 2 matrix"),
        ({"covariance": [[1, 0], [0]]}, "2 variances or a 2 × 2 matrix"),
        ({"covariance": [[1, 0.5], [0, 1]]}, "must be symmetric"),
        ({"covariance": [[1, 1], [1, 1]]}, "of full rank"),
    ],
)
def test_a_bad_component_is_refused_by_its_key(component, message):
    with pytest.raises(InputError, match=message):
        normalise_dataset(gaussians(**component))


def test_checking_needs_no_numpy_and_generated_data_need_no_readers():
    script = f"""
import sys
from svmrepro.datasets import load_dataset, normalise_dataset
sections = {[CIRCLES | SIZES, gaussians()]}
print(*map(normalise_dataset, sections), file=sys.stderr)
print("numpy" in sys.modules)
for section in sections:
    load_dataset(section).split(0, 0)
print(sys.modules.keys() & {{"pandas", "sklearn", "scipy.stats", "svmrepro.datasets.files"}})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["False", "set()"], result.stderr
