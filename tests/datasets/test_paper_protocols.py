"""Scaling to [-1, 1], repeated holdout and leave-one-out."""

import numpy as np
import pytest

from svmrepro.config import sweep_jobs
from svmrepro.datasets import describe, load_dataset
from svmrepro.errors import InputError

SQUARES = "x,y\n" + "".join(f"{row**2},{'aab'[row % 3]}\n" for row in range(60))


def test_minmax_maps_training_columns_as_svm_scale_does(load):
    train, test = "1 1:2 2:5 3:-4\n2 1:4 2:5\n1 2:5 3:4\n2 1:1 2:5\n", "1 1:6 2:9\n2 3:2\n"
    split = load(train, test, scale="minmax").split(0, 0)
    assert split.X_train.tolist() == [[0, 0, -1], [1, 0, 0], [-1, 0, 1], [-0.5, 0, 0]]
    assert split.X_test.tolist() == [[2, 0, 0], [-1, 0, 0.5]]


def test_minmax_sees_only_the_training_fold(load):
    raw, scaled = (load(SQUARES, scale=scale).split(0, 1) for scale in ("none", "minmax"))
    expected = 2 * (raw.X_test - raw.X_train.min()) / np.ptp(raw.X_train) - 1
    np.testing.assert_allclose(scaled.X_test, expected)


def test_each_holdout_is_a_new_stratified_share(load):
    dataset = load(SQUARES, test_size=0.3, folds=50)
    splits = [dataset.split(0, repeat) for repeat in range(5)]
    for split in splits:
        assert sorted(split.y_test) == ["a"] * 12 + ["b"] * 6
        assert sorted([*split.X_train[:, 0], *split.X_test[:, 0]]) == [n**2 for n in range(60)]
    assert len({split.X_test.tobytes() for split in splits}) == 5
    summary = dataset.summary()
    assert (summary.folds, summary.protocol.overlap) == (None, pytest.approx(18 / 42))
    assert "holdouts of 30% of the rows" in describe(summary)[-1]


def test_leave_one_out_tests_each_row_alone(load):
    dataset = load(SQUARES, folds="loo")
    assert dataset.protocol.fixed_repeats == dataset.summary().folds == 60
    for row in (0, 7, 59):
        split = dataset.split(3, row)
        assert split.X_test.tolist() == [[row**2]]
        assert split.X_train[:, 0].tolist() == [n**2 for n in range(60) if n != row]


def test_each_protocol_has_its_own_fingerprint(load):
    keys = [{}, {"scale": "minmax"}, {"scale": "standard"}, {"folds": "loo"}, {"test_size": 0.5}]
    assert len({load(SQUARES, **one) for one in keys}) == len(keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test_size": 30}, "between 0 and 1"),
        ({"test_size": 0.01}, "less than one test row for the class 'b'"),
        ({"test_size": 0.98}, "less than one training row"),
        ({"test_size": 0.3, "folds": "loo"}, "both choose the test rows"),
        ({"test_size": 0.3, "test": SQUARES}, "both choose the test rows"),
        ({"folds": "all"}, "at least 2, or loo"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(load, keys, message):
    with pytest.raises(InputError, match=message):
        load(SQUARES, **keys)


@pytest.mark.parametrize("words", [["dataset=wine", "dataset.scale=minmax"], ["dataset=circles"]])
def test_inner_folds_are_prepared_from_the_training_rows(words):
    dataset = load_dataset(sweep_jobs(words)[0].config.dataset)
    rows, split = dataset.training_rows(0, 3), dataset.split(0, 3)
    np.testing.assert_array_equal(dataset.prepare(rows, rows).X_train, split.X_train)
    inner = dataset.prepare(rows.take(np.arange(50)), rows.take(np.arange(50, 70)))
    assert inner.y_test.tolist() == split.y_train[50:70].tolist()
    if dataset.summary():
        assert inner.X_train.max(axis=0) == pytest.approx(1)
