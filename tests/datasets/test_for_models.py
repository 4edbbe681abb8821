"""Data in memory, and what a model needs to be trained on a whole table and to read new rows."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import svmrepro
from svmrepro.config import sweep_jobs
from svmrepro.datasets import dataset_in_memory, load_dataset
from svmrepro.datasets.new_rows import read_new_rows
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
    section = job.config.dataset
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
        load_dataset(sweep_jobs(["dataset=memory"])[0].config.dataset)


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
@pytest.mark.parametrize("content", [TABLE, TABLE.partition("\n")[2] * 2, SPARSE])
def test_the_transformer_gives_the_features_of_a_run(load, tmp_path, content, scale):
    dataset = load(content, content, scale=scale)
    X, y = dataset.table()
    saved = pickle.dumps(dataset.transformer().fit(X))
    assert b"sklearn" not in saved
    (path := tmp_path / "new").write_text(content)
    again, y_again = read_new_rows(path, dataset.schema)[:2]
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
    X, y = read_new_rows(path, load(TABLE, drop="tag").schema)[:2]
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
    X, y = read_new_rows(path, load(train, train).schema)[:2]
    assert (X.shape, X.sum().sum(), y) == ((1, 1), 3.5, None)


def test_new_rows_that_lack_a_feature_are_refused(load, tmp_path):
    (path := tmp_path / "new").write_text("colour,same\nred,7\nblue,7\n")
    with pytest.raises(InputError, match="lacks 1 column of train: size"):
        read_new_rows(path, load(TABLE, drop="tag").schema)


@pytest.fixture
def new_rows(load, tmp_path):
    def new_rows(train, new, **keys):
        (path := tmp_path / "new").write_bytes(new.encode() if isinstance(new, str) else new)
        return read_new_rows(path, load(train, train, **keys).schema)

    return new_rows


GERMAN = "x\tn\ty\n910,50\t1\ta\n2.310\t2\tb\n1.200,5\t3\tb\n"


@pytest.mark.parametrize(
    ("train", "keys", "new", "values"),
    [
        (GERMAN, {}, "x\tn\n2.310\t1\n", [2310, 1]),
        (GERMAN, {}, "x,n\n2.310,1\n", [2310, 1]),
        (GERMAN, {}, "x,n\n2.5,1\n", [2.5, 1]),
        (GERMAN, {"drop": "n"}, "910,50\n", [910.5]),
        ("x;y\n1,250;a\n850;b\n", {"decimal": "point"}, "x\n1,250\n", [1250]),
        ("x,y\n$5,a\n$6,b\n", {}, 'x,z\n"$1,250",1\n', [1250]),
        ("x~n~y\n1~2~a\n3~4~b\n", {"sep": "~"}, "x~n\n5~6\n", [5, 6]),
        ("c,y\nżal,a\nu,b\n".encode("cp1250"), {"encoding": "cp1250"}, b"c\n\xbfal\n", ["żal"]),
        ("c,y\ndark red,a\nblue,b\n", {"header": True}, "dark red\n", ["dark red"]),
        ("x,n,y\ncm,g,\n1,2,a\n3,4,b\n", {}, "Ward 8\nx,n\ncm,g\n5,6\n", [5, 6]),
        ("1.5,2,a\n3,4,b\n", {}, "x,n\n5,6\n", [5, 6]),
        ("c,n,y\nTrue,1,a\nFalse,2,b\n", {"categorical": "n"}, "c,n\nTRUE,1.0\n", ["True", "1"]),
    ],
)
def test_new_rows_are_read_as_the_training_rows_were(new_rows, train, keys, new, values):
    rows = new_rows(train, new, **keys)
    assert (rows.X.to_numpy().tolist(), rows.warnings) == ([values], [])


@pytest.mark.parametrize("header", ["", "x,n\n"])
@pytest.mark.parametrize("names", ["", "x,n,y\n"])
@pytest.mark.parametrize("first", ["<0.1,", "<0.1,<0.2", "n.d.,"])
def test_a_faulty_first_row_is_never_skipped_as_a_title(new_rows, names, header, first):
    with pytest.raises(InputError, match=f"'{first[:4]}' is not a plain number"):
        new_rows(f"{names}1.5,2,a\n3,4,b\n", f"{header}{first}\n1.2,0.5\n0.2,0.5\n")


def test_new_words_and_imputed_cells_are_counted(new_rows):
    words, gaps = new_rows(TABLE, "colour,size,same\npink,,7\npink,1,7\n", drop="tag").warnings
    assert "column colour (2 cells) with 'pink'" in words
    assert "Imputed 1 missing value" in gaps


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ('size, colour, kind\n0.5, red, cup\n ?, blue, jug\n2, ?, cup\n3, "red", jug\n', {}),
        (",x,x,,y\n0,1,2,u,a\n1,3,5,v,b\n", {"drop": 1}),
        ('x,c,y\n$5,None,a\n"$1,250",u,b\n$7,u,b\n', {}),
        ("c,milk,one,y\n007,x,1,a\n010,,,b\n,,1,b\n", {"categorical": "c"}),
        ("x,c,y\n-999,NA,a\n2,u,b\n3,u,b\n", {"na_values": "[-999]"}),
    ],
)
def test_the_transformer_reads_what_pandas_read_as_the_run_did(load, content, keys):
    dataset = load(content, content, header=True, **keys)
    transformer = clone(dataset.transformer()).fit(dataset.table()[0])
    features = transformer.transform(pd.read_csv(io.StringIO(content)))
    assert features.tolist() == dataset.split(0, 0).X_train.tolist()
    assert len(transformer.get_feature_names_out()) == features.shape[1]


def test_the_transformer_warns_of_new_words(load):
    dataset = load(TABLE, drop="tag")
    X, _ = dataset.table()
    with pytest.warns(UserWarning, match=r"column colour \(4 cells\)"):
        dataset.transformer().fit(X).transform(X.assign(colour="pink"))


def test_read_returns_the_table_before_any_preparation(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        TABLE.replace("tag", "id").replace(",7,b", ",7,", 1) + "t,red,5,7,b\n"
    )
    with pytest.warns(UserWarning, match="Left out column id"):
        X, y = svmrepro.read(path, drop=("same",), label="KIND")
    expected = pd.read_csv(path).dropna(subset="kind")
    pd.testing.assert_frame_equal(
        X, expected[["colour", "size"]], check_dtype=False, check_column_type=False
    )
    assert y.tolist() == expected["kind"].tolist()
    with pytest.raises(InputError, match="Did you mean label"):
        svmrepro.read(path, lable="kind")
    path.write_text(SPARSE)
    X, y = svmrepro.read(path)
    assert (X.toarray()[1].tolist(), y.tolist()) == ([0, 4, 0], [1, -1, 1, -1])
