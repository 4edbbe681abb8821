"""Groups, time, a fold column, plain folds, numeric targets and shares of the training rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, TimeSeriesSplit

from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from svmrepro.datasets.settings import PLAIN_FILE
from svmrepro.errors import InputError

RNG = np.random.default_rng(0)
KEY = RNG.permutation(np.repeat(np.arange(24), RNG.integers(2, 6, 24)))
ROWS = pd.DataFrame({"x": RNG.normal(size=len(KEY)), "y": np.where(KEY % 3, "a", "b"), "k": KEY})
CSV = ROWS.to_csv(index=False)


def with_key(cells, labels=None):
    labels = labels or "ab" * (len(cells) // 2)
    return pd.DataFrame({"k": cells, "x": np.arange(len(cells)) / 8, "y": [*labels]}).to_csv(
        index=False
    )


def all_splits(dataset, repeat):
    inner = dataset.inner_splits(dataset.training_rows(0, repeat), 3, 0)
    return [dataset.split(0, repeat), *inner]


@pytest.mark.parametrize(
    "keys", [{"folds": 4}, {"folds": "loo"}, {"test_size": 0.25}, {"folds": 4, "stratify": False}]
)
def test_no_group_is_split_in_outer_or_inner_folds(load, keys):
    dataset = load(CSV, groups="k", **keys)
    assert (dataset.summary().features, dataset.summary().label) == (1, "y")
    for repeat in range(8):
        for split in all_splits(dataset, repeat):
            assert not set(KEY[split.train_rows]) & set(KEY[split.test_rows])
            assert set(split.y_train) == {"a", "b"}
    split = dataset.split(0, 0)
    assert split.test_groups.tolist() == KEY[split.test_rows].tolist()
    for train, test in split.search_folds.divide(5, 0):
        assert not set(KEY[split.train_rows[train]]) & set(KEY[split.train_rows[test]])


def test_grouped_folds_are_stratified_and_each_shuffle_is_new(load):
    dataset = load(CSV, groups="k", folds=4)
    tested = [frozenset(KEY[dataset.split(0, repeat).test_rows]) for repeat in range(8)]
    assert (len(set(tested)), len(frozenset.union(*tested[:4]))) == (8, 24)
    assert {(len(groups), sum(key % 3 == 0 for key in groups)) for groups in tested} == {(6, 2)}
    assert dataset.protocol.description == "4 stratified folds that keep each k whole"
    assert load(CSV, groups="k", folds="loo").protocol.fixed_repeats == 24


def test_an_identifier_that_repeats_is_the_groups(load):
    content = ROWS[["k", "x", "y"]].rename(columns={"k": "patient_id"}).to_csv(index=False)
    dataset = load(content)
    assert dataset == load(content, groups="patient_id") == load(content, drop="patient_id")
    assert any("dataset.groups=false" in note for note in dataset.summary().notes)
    assert load(content, groups="false") == load(CSV, drop="k")
    for keys in ({"folds": 25}, {"keep": "patient_id"}):
        assert load(content, **keys).summary().fold_column is None


@pytest.mark.parametrize(
    ("name", "keys"), [("k", {"groups": "k"}), ("k", {"time": "k"}), ("patient_id", {})]
)
def test_a_test_file_loses_the_rows_of_training_groups_and_of_earlier_times(load, name, keys):
    rows = ROWS[["k", "x", "y"]].rename(columns={"k": name})
    train, test = (rows[kept].to_csv(index=False) for kept in (KEY < 16, KEY >= 12))
    dataset = load(train, test, **keys)
    tested = KEY[KEY >= 12][dataset.split(0, 0).test_rows]
    assert tested.tolist() == KEY[KEY >= 16].tolist()
    assert f"Left out {sum((KEY >= 12) & (KEY < 16))} rows" in dataset.summary().warnings[-1]
    with pytest.raises(InputError, match=f"Every row of test has a {name} that"):
        load(train, train, **keys)


def test_a_run_saved_under_rules_3_keeps_its_whole_test_file(tmp_path):
    (path := tmp_path / "rows.csv").write_text(CSV)
    keys = PLAIN_FILE | {"path": str(path), "test_path": str(path), "label": "y"}
    saved = load_dataset(keys).summary().model_copy(update={"rules": 3})
    assert load_dataset(keys | {"groups": "k"}, saved).summary().test_rows == len(KEY)


def test_blocks_of_time_are_tested_after_earlier_rows_alone(load):
    dataset = load(CSV, time="k", folds=3)
    assert dataset.protocol.fixed_repeats == 3
    assert np.isnan(dataset.protocol.overlap)
    for repeat, (earlier, block) in enumerate(TimeSeriesSplit(3).split(range(24))):
        outer, *inner = all_splits(dataset, repeat)
        assert (set(KEY[outer.train_rows]), set(KEY[outer.test_rows])) == ({*earlier}, {*block})
        assert all(KEY[one.train_rows].max() < KEY[one.test_rows].min() for one in inner)
    assert set(KEY[load(CSV, time="k", test_size=0.25).split(0, 0).test_rows]) == {*range(18, 24)}


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y%m%d", "%Y-%m-%dT%H:%M:%S+02:00", "%d.%m.%Y"),
        *("%d/%m/%y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%m-%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
    ],
)
def test_dates_are_read_as_people_type_them(load, form):
    dates = pd.Timestamp("2023-11-02 09:30") + pd.to_timedelta(9 * KEY, "D")
    content = ROWS.assign(k=dates.strftime(form)).to_csv(index=False)
    assert load(content, time="k") == load(CSV, time="k")


@pytest.mark.parametrize(
    ("cells", "tested"),
    [
        ([10, 10, 2, 2, 3, 3], [[2, 3], [4, 5], [0, 1]]),
        ([-1, -1, 0, 0, 1, 1], [[2, 3], [4, 5]]),
        (["train"] * 4 + ["test"] * 2, [[4, 5]]),
    ],
)
def test_a_column_gives_the_folds(load, cells, tested):
    dataset = load(with_key(cells), fold_column="k", folds=10)
    splits = [dataset.split(0, repeat) for repeat in range(dataset.protocol.fixed_repeats)]
    assert [split.test_rows.tolist() for split in splits] == tested
    assert {len(split.train_rows) for split in splits} == {4}
    inner = list(dataset.inner_splits(dataset.training_rows(0, 0), 2, 0))
    assert {tuple(sorted(split.y_test)) for split in inner} == {("a", "b")}


def test_plain_folds_are_scikit_learns(load):
    state = int(np.random.SeedSequence(0, spawn_key=(0,)).generate_state(1)[0])
    expected = list(KFold(4, shuffle=True, random_state=state).split(KEY))[1][1]
    dataset = load(CSV, drop="k", stratify=False, folds=4)
    assert dataset.split(0, 1).test_rows.tolist() == expected.tolist()
    assert dataset != load(CSV, drop="k", folds=4)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (CSV, {"groups": "k", "folds": 30}, "groups=k allows 24 folds.* Give dataset.folds=24"),
        (CSV, {"time": "k", "folds": 24}, "time=k allows 23 folds"),
        (CSV, {"groups": "k", "time": "x"}, "groups and dataset.time are two rules"),
        (CSV, {"fold_column": "k", "test_size": 0.3}, "two rules"),
        (CSV, {"groups": "y", "label": "y"}, "names the label column"),
        (with_key([1, 1, None, 2]), {"groups": "k"}, "row 4, column k is missing"),
        (with_key([1, 1, 1, 1]), {"fold_column": "k"}, "gives no rows to test on"),
        (with_key([1, 2, 1, 3]), {"groups": "k"}, "'a' is all in one k"),
        (with_key(range(6), "aaabab"), {"time": "k"}, "'b' .* a training set would lack it"),
        (with_key(["01/02/2024", "02/03/2024"] * 2), {"time": "k"}, "ambiguous in column k"),
        (with_key(["13/02/2024", "02/14/2024"] * 2), {"time": "k"}, "has its day first, and"),
        (with_key(["2024-01-02", "soon"] * 2), {"time": "k"}, "row 3, column k: 'soon'"),
        (with_key(["24-01-15", "24-02-13"] * 2), {"time": "k"}, "'24-01-15' is not a clear date"),
        ("a 1:1\nb 1:2\n" * 2, {"groups": "1"}, "is sparse"),
        (CSV, {"label": "y", "target": "numbers"}, "holds words such as 'a'"),
        (CSV, {"label": "x"}, r"continuous.*solver=\[svr,upsvr\]"),
    ],
    ids=lambda value: "" if "\n" in str(value) else str(value),
)
def test_folds_that_cannot_work_are_refused(load, content, keys, message):
    with pytest.raises(InputError, match=message):
        load(content, **keys)


@pytest.mark.parametrize("keys", [{"drop": "k"}, {"groups": "k"}, {"time": "k"}])
def test_shares_of_the_training_rows_are_nested_and_test_on_the_same_rows(load, keys):
    dataset = load(CSV, folds=4, **keys)
    small, half, whole = (dataset.split(0, 3, share) for share in (0.2, 0.5, 1))
    assert set(small.train_rows) < set(half.train_rows) < set(whole.train_rows)
    assert small.test_rows.tolist() == whole.test_rows.tolist()
    unit = KEY if "drop" not in keys else np.arange(len(KEY))
    for label in "ab":
        n_half, n_whole = (len(set(unit[s.train_rows[s.y_train == label]])) for s in (half, whole))
        assert abs(n_half - n_whole / 2) <= 1
    with pytest.raises(InputError, match=r"train_size=0\.01 leaves"):
        dataset.check_training(0, 0.01)


def test_too_few_groups_to_tune_on_are_refused(load):
    with pytest.raises(InputError, match=r"tune=20 is too many, since dataset\.groups=k allows 18"):
        load(CSV, groups="k", folds=4).check_training(0, inner_folds=20)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("x;y\n0,5;2,5\n1.200,5;1.250\n2;?\n3;2,5\n4;7\n", [2.5, 1250, 2.5, 7]),
        ('x,y\n1,"$1,250"\n2,$5\n3,$5\n4,$7\n', [1250, 5, 5, 7]),
        ("2.5 1:1\n-1 1:2\n0 1:3\n7 1:4\n", [2.5, -1, 0, 7]),
    ],
)
def test_a_numeric_target_is_read_like_a_feature(load, content, values):
    dataset = load(content, target="numbers")
    assert (dataset.table()[1].tolist(), dataset.labels, dataset.positive) == (values, [], None)
    assert dataset.protocol.description == "2 shuffled folds"


def test_diabetes_holds_scikit_learns_rows_in_their_own_units():
    section = sweep_jobs(["dataset=wine"])[0].config.dataset
    X, y = load_dataset(section | {"source": "diabetes", "target": "numbers"}).table()
    np.testing.assert_equal((X.to_numpy(), y), load_diabetes(return_X_y=True, scaled=False))


def test_a_raw_split_has_names_words_and_gaps(load):
    train, test = "c,x,y\nu,1,a\nv,,b\n,3,a\nu,4,b\n", "c,x,y\nw,5,a\n,6,b\n"
    split = load(train, test, scale="standard").split(0, 0, raw=True)
    assert split.X_train.fillna({"c": "gap", "x": 0}).to_dict("list") == {
        "c": ["u", "v", "gap", "u"],
        "x": [1, 0, 3, 4],
    }
    assert split.X_test["c"][0] == "w"
