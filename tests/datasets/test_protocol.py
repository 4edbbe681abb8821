"""Folds, what is fitted inside them, and what the summary says."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from svmrepro.config import sweep_jobs
from svmrepro.datasets import DataSummary, describe, load_dataset
from svmrepro.datasets.samples import Rows
from svmrepro.errors import InputError


def preset(*words):
    return load_dataset(sweep_jobs(list(words))[0].config.dataset)


def table(header, *columns):
    return header + "\n" + "".join(",".join(map(str, r)) + "\n" for r in zip(*columns, strict=True))


def test_each_shuffle_tests_every_row_once_in_stratified_folds(load):
    dataset = load(table("x,y", range(60), "aab" * 20), folds=5)
    splits = [dataset.split(0, repeat) for repeat in range(10)]
    for shuffle in (splits[:5], splits[5:]):
        assert sorted(np.vstack([split.X_test for split in shuffle])[:, 0]) == list(range(60))
    for split in splits:
        assert sorted([*split.X_train[:, 0], *split.X_test[:, 0]]) == list(range(60))
        assert sorted(split.y_test) == ["a"] * 8 + ["b"] * 4
    assert len({split.X_test.tobytes() for split in splits}) == 10


def test_scaling_sees_only_the_training_fold(load):
    content = table("x,y", np.arange(20) ** 2, "ab" * 10)
    raw, scaled = (load(content, scale=scale).split(0, 1) for scale in ("none", "standard"))
    expected = (raw.X_test - raw.X_train.mean()) / raw.X_train.std()
    np.testing.assert_allclose(scaled.X_test, expected)


def test_imputing_and_coding_see_only_the_training_rows(load):
    train = table("x,c,y", [1, 2, 9, "?"], ["red", "red", "blue", ""], "abab")
    dataset = load(train, table("x,c,y", ["NA", 100, 100], ["green", "?", "blue"], "abb"))
    split = dataset.split(0, 0)
    assert split.X_train.tolist() == [[1, 0, 1], [2, 0, 1], [9, 1, 0], [2, 0, 1]]
    assert split.X_test.tolist() == [[2, 0, 0], [100, 0, 1], [100, 1, 0]]
    assert "column c (1 cell)" in dataset.summary().warnings[0]


def test_a_column_that_a_training_fold_lacks_is_constant_in_that_fold(load):
    content = table("x,rare,y", range(8), [5000] + [""] * 7, "ab" * 4)
    splits = [load(content, scale="standard").split(0, repeat) for repeat in range(2)]
    for split in splits:
        assert np.vstack([split.X_train, split.X_test])[:, 1:].tolist() == [[0]] * 8
    dataset = load(table("word,y", ["v", "w", "", ""], "abab"))
    split = dataset.prepare(dataset.all_rows().take([2, 3]), dataset.all_rows().take([1]))
    assert (split.X_train.tolist(), split.X_test.shape) == ([[1], [1]], (1, 1))


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize("n_words", [3, 99, 100, 130])
def test_preparing_agrees_with_scikit_learns_transformers(scale, n_words):
    rng = np.random.default_rng(n_words)
    cells = np.c_[rng.normal(size=(900, 2)), rng.integers(n_words, size=900)]
    cells[rng.random(cells.shape) < 0.05], cells[-1, 2] = np.nan, n_words
    rows = Rows(cells[:, :2], cells[:, 2:], np.zeros(900, int), np.zeros(1), np.arange(900))
    scaler = StandardScaler() if scale == "standard" else MinMaxScaler((-1, 1))
    encoder = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=100)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), scaler), [0, 1]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), encoder), [2]),
        sparse_threshold=0,
    )
    dataset = preset("dataset=wine", f"dataset.scale={scale}")
    split = dataset.prepare(rows.take(np.arange(800)), rows.take(np.arange(800, 900)))
    np.testing.assert_allclose(split.X_train, steps.fit_transform(cells[:800]), atol=1e-14)
    np.testing.assert_allclose(split.X_test, steps.transform(cells[800:]), atol=1e-14)


def test_incomplete_rows_can_be_dropped(read):
    content = table("x,c,y", [1, "?", 3, 4, 5], ["u", "u", "", "u", "u"], "abbab")
    assert read(content, missing="drop") == ([[1, 1], [4, 1], [5, 1]], ["a", "a", "b"])


def test_a_few_numbers_among_words_are_words_and_numbers_can_be_declared_words(read):
    assert read(table("c,y", ["low", "high", "0", "low"], "abab"))[0][2] == [1, 0, 0]
    assert read(table("c,y", [2, 4, "more", 2], "abab"), categorical="c")[0][2] == [0, 0, 1]


def test_a_column_of_names_adds_a_bounded_number_of_features(load):
    dataset = load(table("name,y", [f"n{i}" for i in range(600)], "ab" * 300))
    assert dataset.split(0, 0).X_test.shape == (300, 100)


@pytest.mark.parametrize(
    ("name", "cells", "warning"),
    [
        ("row", range(40), "add dataset.drop=row."),
        ("patient ID", [i * 7919 % 1009 for i in range(40)], "dataset.drop='patient ID'"),
        ("name", [f"P-{i}" for i in range(40)], "looks like an ID"),
        ("mass", [f"{i % 20} kg" for i in range(40)], "numbers with a unit"),
        ("gene", ["AA", "Aa"] * 20, "count as different words"),
        ("price", [i * 7919 % 1009 for i in range(40)], None),
        ("time", [i / 8 for i in range(40)], None),
    ],
)
def test_warnings(load, name, cells, warning):
    warnings = load(table(f"{name},y", cells, "ab" * 20)).summary().warnings
    assert [warning in sentence for sentence in warnings] == [True] * bool(warning)


def test_the_summary_says_what_was_read(load):
    content = "Ward 7\n,id,x,c,y\n0,7,1,u,M\n\n1,8,?,v,m\n2,9,3,u,B\n3,5,4,v,B\n4,6,5,u,\n"
    summary = load(content, drop="id", scale="standard").summary()
    assert DataSummary.model_validate_json(summary.model_dump_json()) == summary
    assert describe(summary) == [
        "Read train: 4 rows, 2 features. Label column: y.",
        "2 classes: B (2) and M (2).",
        "train is separated by commas.",
        "The header of train is row 2: id, x, c and y.",
        "Skipped above the data of train: row 1 ('Ward 7').",
        "Skipped 1 blank row in train.",
        "Left out 1 column by dataset.drop: id.",
        "Left out 1 column as a row index with no name: 0.",
        "Skipped 1 row of train with no label in column y: row 8.",
        "Imputed 1 missing value of train with the training rows' median or commonest word: "
        "column x (1).",
        "One-hot coded 1 column: c (2 words).",
        "Numeric features are scaled to mean 0 and variance 1 on the training rows.",
        "Tested on 2 stratified folds, the same for every solver.",
    ]


def test_the_fingerprint_follows_the_contents_and_the_protocol(load):
    content = table("x,y", range(6), "ab" * 3)
    others = [load(content.replace("5", "6")), load(content, folds=3), load(content, content)]
    assert len({load(content), load(content, scale="standard"), *others}) == 5


def test_a_label_is_found_as_typed(load):
    assert load(table("x,y", range(4), "MB" * 2)).label_of("m") == "M"
    numbered = load(table("x,y", range(4), [2, 4] * 2))
    assert numbered.label_of("2") == numbered.label_of(2.0) == 2
    with pytest.raises(InputError, match="The labels are: 2, 4"):
        numbered.label_of(3)


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "digits"])
def test_presets_hold_scikit_learns_rows(name):
    bunch = getattr(datasets, f"load_{name}")()
    split = preset(f"dataset={name}", "dataset.scale=none").split(0, 0)
    X, y = np.vstack([split.X_train, split.X_test]), [*split.y_train, *split.y_test]
    expected = zip(bunch.data.tolist(), bunch.target_names[bunch.target], strict=True)
    assert sorted(zip(X.tolist(), y, strict=True)) == sorted(expected)


@pytest.mark.parametrize("keys", [{"folds": 5}, {"folds": "loo"}, {"test_size": 0.3}])
def test_classes_of_one_or_two_rows_run_under_every_protocol(load, keys, recwarn):
    dataset = load(table("x,y", np.arange(23) / 8, "ab" * 10 + "cdd"), **keys)
    (warning,) = dataset.summary().warnings
    assert "row 22, column y: the class 'c' has 1 row" in warning
    splits = [dataset.split(0, repeat) for repeat in range(23)]
    assert {label for split in splits for label in split.y_test} == set("abcd")
    assert all({"a", "b"} <= set(split.y_train) for split in splits)
    assert not recwarn


def test_rows_keep_their_numbers_past_skipped_rows(load):
    labels = ["", *"ab" * 4, "?", *"ab" * 4]
    dataset = load("Ward 7\n" + table("x,y", np.arange(18) / 8, labels))
    rows = dataset.training_rows(0, 1)
    for split in (dataset.split(0, 1), *dataset.inner_splits(rows, 2, 0)):
        assert (8 * split.X_train[:, 0]).tolist() == split.train_rows.tolist()
        assert (8 * split.X_test[:, 0]).tolist() == split.test_rows.tolist()


@pytest.mark.parametrize(
    ("labels", "typed", "positive"),
    [
        (["cancer", "healthy", "healthy"], None, "cancer"),
        (["cancer", "healthy", "healthy"], "HEALTHY", "healthy"),
        ([1, 1, 2], None, 1),
        ([1, 1, 0], 0, 0),
        ([2, 4, 4], None, 2),
        (["TRUE", "TRUE", "FALSE"], None, "TRUE"),
        (["no", "yes"], None, "yes"),
        (["a", "b", "c"], None, None),
    ],
)
def test_the_positive_class_is_the_named_one_or_1_or_the_rarer(load, labels, typed, positive):
    content = table("x,y", range(2 * len(labels)), labels * 2)
    dataset = load(content, positive=typed)
    assert dataset.positive == positive
    assert dataset.summary().positive == (None if positive is None else str(positive))
    assert (dataset == load(content)) == (typed is None)


def test_a_positive_class_that_cannot_be_is_refused(load):
    with pytest.raises(InputError, match=r"dataset.positive: There is no class 'c'"):
        load(table("x,y", range(4), "ab" * 2), positive="c")
    with pytest.raises(InputError, match="needs two classes, but there are 3"):
        load(table("x,y", range(6), "abc" * 2), positive="c")


def test_the_folds_of_a_seed_are_scikit_learns():
    dataset = preset("dataset=wine", "dataset.folds=5")
    y = datasets.load_wine().target
    state = int(np.random.SeedSequence(3, spawn_key=(1,)).generate_state(1)[0])
    folds = list(StratifiedKFold(5, shuffle=True, random_state=state).split(y, y))
    assert dataset.split(3, 7).test_rows.tolist() == folds[2][1].tolist()
    rows = dataset.training_rows(3, 7)
    inner = StratifiedKFold(3, shuffle=True, random_state=9).split(rows.y, rows.y)
    np.testing.assert_equal(dataset.protocol.inner_folds(rows, 3, 9), list(inner))


def test_caches_tell_apart_equal_data_under_other_names_or_row_numbers(load):
    content = table("x,y", range(4), "ab" * 2)
    same = [load(content), load(content.replace("x", "z")), load(content.replace("y\n", "y\n9,\n"))]
    assert (len(set(same)), len({dataset.cache_key for dataset in same})) == (1, 3)
