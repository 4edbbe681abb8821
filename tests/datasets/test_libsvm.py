import gzip

import pytest
from scipy import sparse
from sklearn.svm import SVC

CLEAN = "+1 1:0.5 3:2\n-1 2:-1\n+1\n-1 1:4 2:1e-3 3:1\n"
FROM_ZERO = CLEAN.replace(" 1:", " 0:").replace(" 2:", " 1:").replace(" 3:", " 2:")
X = [[0.5, 0, 2], [0, -1, 0], [0, 0, 0], [4, 0.001, 1]]

FORMS = {
    "clean": CLEAN,
    "from zero": FROM_ZERO,
    "comments": "# a, b; c\n\n" + CLEAN.replace("\n", " # 9:9\n"),
    "tabs and CRLF": CLEAN.replace(" ", "\t").replace("\n", " \r\n"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "written zeros": CLEAN.replace("0.5", "0.5 2:0"),
    "query ids": CLEAN.replace("-1 ", "-1.0 qid:3 "),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_values(read, load, form):
    assert read(FORMS[form]) == (X, [1, -1, 1, -1])
    assert load(FORMS[form]) == load(CLEAN)


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        (CLEAN, "1 1:7\n", [7, 0, 0]),
        (CLEAN, "1 3:7 9:1\n", [0, 0, 7]),
        (FROM_ZERO, "1 1:7\n", [0, 7, 0]),
        (CLEAN, "1 0:5 1:7\n", [5, 7, 0, 0]),
    ],
)
def test_the_test_file_shares_the_base_and_the_width(load, train, test, expected):
    assert load(train, test).split(0, 0).X_test.toarray().tolist() == [expected]


def test_scaled_data_stay_sparse_and_suit_libsvm(load):
    split = load(CLEAN * 3, scale="standard").split(0, 0)
    assert sparse.issparse(split.X_train)
    assert split.X_train.toarray().std(axis=0) == pytest.approx(1)
    assert SVC().fit(split.X_train, split.y_train).predict(split.X_test).shape == (6,)


def test_a_table_with_times_of_day_is_a_table(load):
    content = "May 1 12:30,1.5,a\nMay 1 12:30,2.5,b\n".replace("May ", "") * 2
    assert load(content, drop=0).summary().features == 1
