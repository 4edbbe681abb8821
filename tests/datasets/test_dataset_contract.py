"""What holds for every data set that has a YAML file."""

import pickle

import numpy as np
import pytest

from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset, normalise_dataset
from svmrepro.locations import group_options


@pytest.mark.parametrize("name", sorted({*group_options("dataset")} - {"memory"}))
def test_a_split_depends_on_the_seed_and_the_repeat_alone(name, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("".join(f"{row / 8},{row % 2}\n" for row in range(60)))
    words = [f"dataset={name}", *[f"dataset.path={path}"] * (name == "file")]
    section = sweep_jobs(words)[0].config.dataset
    section |= {"target": "numbers"} if name == "diabetes" else {}
    assert normalise_dataset(section) == section
    dataset = load_dataset(section)
    first, others = dataset.split(0, 1), [dataset.split(1, 1), dataset.split(0, 0)]
    shipped = pickle.loads(pickle.dumps(dataset))
    assert shipped == dataset
    np.testing.assert_equal(vars(shipped.split(0, 1)), vars(first))
    for other in others:
        assert not np.array_equal(first.X_train, other.X_train)
        assert not np.array_equal(first.X_test, other.X_test)
