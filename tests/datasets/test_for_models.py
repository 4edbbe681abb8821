"""Data in memory, and what a model needs to be trained on a whole table and to read new rows."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from svmrepro.config import sweep_jobs
from svmrepro.datasets import dataset_in_memory, load_dataset, read_new_rows
from svmrepro.errors import InputError

TABLE = """\
tag,colour,size,same,kind
p,red,1.5,7,b
q,blue,,7,M
r,,3.25,7,b
s,red,4,7,M
"""
SPARSE = "1 1:2 3:1\n-1 2:4\n1 1:1\n-1 3:5\n"


@pytest.fixture(scope="module")
def in_memory():
    (job,) = sweep_jobs(["dataset=memory", "dataset.folds=2", "dataset.scale=none"])
    section = job.config["dataset"]
    return lambda X, y=None, **keys: dataset_in_memory(section | keys, X, y)


def test_a_frame_is_treated_like_its_file(load, in_memory):
    frame = pd.read_csv(io.StringIO(TABLE))
    expected = load(TABLE, drop="tag")
    assert in_memory(frame, drop="tag") == expected
    assert in_memory(frame.iloc[:, 1:4], frame["kind"]) == expected
    assert in_memory(frame.to_numpy()[:, 1:4], list("bMbM")) == expected
    assert in_memory(frame.iloc[:, ::-1], label="kind", drop="tag").labels == expected.labels


def test_a_sparse_matrix_is_treated_like_a_libsvm_file(load, in_memory):
    X = sparse.coo_array([[2, 0, 1], [0, 4, 0], [1, 0, 0], [0, 0, 5]])
    assert in_memory(X, [1, -1, 1, -1]) == load(SPARSE)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([1, 2, 3, 4], [0, 1, 0, 1], "must be a table"),
        (np.ones((4, 2)), [0, 1], "must have 4 labels"),
        (np.array([[1], [np.inf], [3], [4]]), [0, 1, 0, 1], "row 2, column 0.*infinite"),
        (sparse.eye(4), None, "needs its labels"),
        (sparse.eye(4) * np.nan, [0, 1, 0, 1], "holds NaN"),
    ],
)
def test_bad_data_in_memory_are_refused(in_memory, X, y, message):
    with pytest.raises(InputError, match=message):
        in_memory(X, y)


def test_data_in_memory_cannot_be_loaded_by_their_section():
    with pytest.raises(InputError, match="dataset=file"):
        load_dataset(sweep_jobs(["dataset=memory"])[0].config["dataset"])


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
@pytest.mark.parametrize("content", [TABLE, TABLE.partition("\n")[2] * 2, SPARSE])
def test_the_transformer_gives_the_features_of_a_run(load, tmp_path, content, scale):
    dataset = load(content, content, scale=scale)
    X, y = dataset.table()
    saved = pickle.dumps(dataset.transformer().fit(X))
    assert b"svmrepro" not in saved
    (path := tmp_path / "new").write_text(content)
    again, y_again = read_new_rows(path, json.loads(json.dumps(dataset.schema())))
    assert y.tolist() == y_again.tolist()
    assert y[:2].tolist() in (["b", "M"], [1, -1])
    for table in (X, again):
        assert abs(pickle.loads(saved).transform(table) - dataset.split(0, 0).X_train).max() < 1e-12


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("SAME;size;colour\n7;2,5;12\n7;?;red\n", None),
        ("kind,colour,size,same,more\nm.,12,2.5,7,1\n,red,,7,2\n", ["M", None]),
        ("t,12,2.5,7\nu,red,,7\n", None),
        ("12,2.5,7\nred,,7\n", None),
    ],
)
def test_new_rows_are_all_kept_and_take_the_training_types(load, tmp_path, content, labels):
    (path := tmp_path / "new").write_text(content)
    X, y = read_new_rows(path, load(TABLE, drop="tag").schema(), header=content[0] in "Sk")
    assert X.fillna(-1).to_dict("list") == {
        "colour": ["12", "red"],
        "size": [2.5, -1],
        "same": [7, 7],
    }
    assert (y if y is None else y.tolist()) == labels


def test_the_transformer_takes_the_file_as_pandas_reads_it(load):
    content = "deck,paid,y\n3,True,a\n1,False,b\n3,False,a\n2,True,b\n"
    dataset = load(content, content, categorical="deck")
    transformer = pickle.loads(pickle.dumps(dataset.transformer().fit(dataset.table()[0])))
    features = transformer.transform(pd.read_csv(io.StringIO(content)))
    assert features.tolist() == dataset.split(0, 0).X_train.tolist()


@pytest.mark.parametrize(
    ("train", "new"), [("x,y\n1,a\n2,b\n", "x\n3.5\n"), ("a 1:1\nb 1:2\n", "1:3.5 2:1\n")]
)
def test_one_new_row_of_one_feature_needs_no_label(load, tmp_path, train, new):
    (path := tmp_path / "new").write_text(new)
    X, y = read_new_rows(path, load(train, train).schema())
    assert (X.shape, X.sum().sum(), y) == ((1, 1), 3.5, None)


def test_new_rows_that_lack_a_feature_are_refused(load, tmp_path):
    (path := tmp_path / "new").write_text("colour,same\nred,7\nblue,7\n")
    with pytest.raises(InputError, match="lacks 1 column of train: size"):
        read_new_rows(path, load(TABLE, drop="tag").schema())
