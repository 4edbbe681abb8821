"""A file that cannot be read safely is refused with the cause, the place and the key."""

import bz2
import gzip
import io
import tracemalloc
import zipfile

import pytest

from svmrepro.errors import InputError

HEADER = "size,mass,kind\n"
BODY = "1.5,10,M\n2.5,20,B\n3.5,30,M\n4.5,40,B\n"
TABLE = HEADER + BODY
SPARSE = "1 1:1 2:1\n-1 1:2\n1 2:3\n-1 1:4\n"


def column(*cells, sep=";"):
    rows = [f"{cell}{sep}{'ab'[index % 2]}\n" for index, cell in enumerate(cells * 2)]
    return f"x{sep}y\n" + "".join(rows)


CASES = {
    "stray text": (TABLE + "5,high,M\n", {}, ["row 6, column mass", "'high'", "dataset.drop"]),
    "stray text in the first row": ("oops,5,M\n" + BODY, {}, ["row 1, column 0", "'oops'"]),
    "stray text below the header": (HEADER + "x,y,M\n" + BODY, {}, ["row 2, column size"]),
    "mostly stray text": (column("none", "none", "none", "1", "2", "none"), {}, ["'none'"]),
    "varied stray text": (column(*"abcdefg", "0.5", "1.5", "2.5"), {}, ["dataset.categorical"]),
    "percentages": (column("12%", "13"), {}, ["row 2, column x", "'12%'"]),
    "prices": (column("$1.50", "€2"), {}, ["'$1.50'"]),
    "underscore": (TABLE + "5,1_0,M\n", {}, ["row 6", "'1_0'"]),
    "infinity": (TABLE + "-Inf,1,M\n", {}, ["row 6, column size", "infinite"]),
    "only infinities": (column("inf", "inf", "inf", "1"), {}, ["infinite"]),
    "overflow": (TABLE + "1e200,1,M\n", {}, ["row 6", "past the limit"]),
    "header repeated": (TABLE + TABLE, {}, ["row 6"]),
    "short row": (TABLE + "5,M\n", {}, ["row 6 has 2 cells", "3 columns", "dataset.sep"]),
    "long row": (TABLE + "5,5,5,M\n", {}, ["row 6 has 4 cells"]),
    "short first row": ("5.5,M\n" + BODY, {}, ["row 1 has 2 cells"]),
    "long first row": ("5,5,5,M\n" + BODY, {}, ["row 1 has 4 cells"]),
    "short row below the header": (HEADER + "5,M\n" + BODY, {}, ["row 2 has 2 cells"]),
    "short row, trailing separators": ((TABLE + "5,1\n").replace("\n", ",\n"), {}, ["row 6 has 2"]),
    "open quote": (TABLE + '5,5,"M\n' + BODY, {}, ["row 6", "quote is not closed"]),
    "empty": (" \r\n", {}, ["is empty", "dataset.path"]),
    "too wide": ("1," * 10**6, {}, ["limit of 1,000,000 columns"]),
    "only a BOM": ("\ufeff", {}, ["is empty"]),
    "only a header": (HEADER, {}, ["no rows of data"]),
    "one column": ("a\n1\n2\n", {}, ["one column", "dataset.sep"]),
    "no file": ("", {"path": "no such.csv"}, ["no file no such.csv", "dataset.path"]),
    "no test file": (TABLE, {"test_path": "gone"}, ["no file gone", "dataset.test_path"]),
    "a folder": ("", {"path": "."}, ["Cannot read .", "dataset.path"]),
    "binary": (bytes(range(256)), {}, ["not text", "dataset.encoding"]),
    "wrong encoding": ("é" + TABLE, {"encoding": "ascii"}, ["not text in ascii"]),
    "cut gzip": (gzip.compress(TABLE.encode())[:-12], {}, ["Cannot read"]),
    "damaged workbook": (b"PK\x03\x04 and no more", {}, [".xlsx"]),
    "unknown label": (TABLE, {"label": "knd"}, ["dataset.label", "kind?", "size, mass, kind"]),
    "label by name, no header": (BODY, {"label": "kind"}, ["from 0 to 2"]),
    "two labels": ("a,b,a\n" + BODY, {"label": "a"}, ["2 columns named", "0 and 2"]),
    "unknown drop": (TABLE, {"drop": 3}, ["dataset.drop", "no column '3'"]),
    "nothing left": (TABLE, {"drop": [0, 1]}, ["no feature left"]),
    "label dropped": (TABLE, {"drop": 2, "label": 2}, ["names the label column"]),
    "continuous": (TABLE, {"label": "size", "drop": "kind"}, ["continuous", "dataset.label"]),
    "counts": ("".join(f"0.5,{i // 2}\n" for i in range(99)), {}, ["continuous"]),
    "single class": (TABLE.replace("B", "m"), {}, ["single class, M", "dataset.label"]),
    "small class": (TABLE, {"folds": 3}, ["'B' has 2 rows", "3 folds", "dataset.folds=2"]),
    "no second class to learn": (TABLE.replace("B", "M", 1), {}, ["'B' has 1 row"]),
    "comma two ways": (column("1,250", "3,500"), {}, ["row 2, column x", "dataset.decimal"]),
    "point two ways": (column("1.250", "3.500"), {}, ["two ways", "1.250", "1250"]),
    "point two ways, tabs": (column("850", "3.500", sep="\t"), {}, ["row 3", "two ways"]),
    "a comma among points": (column("0.125", "1,250"), {}, ["'1,250'", "two ways"]),
    "both marks": (column("1.5", "2,5"), {}, ["row 2", "'1.5'", "row 3", "'2,5'"]),
    "wrong mark": (TABLE, {"decimal": "comma"}, ["'1.5' does not fit dataset.decimal"]),
    "test lacks a column": (TABLE, {"test": "size,kind\n1,M\n2,B\n"}, ["lacks", "mass"]),
    "test is narrower": (BODY, {"test": "1,M\n2,B\n"}, ["has 2 columns", "has 3"]),
    "words in the test": (TABLE, {"test": HEADER + "1,a,M\n2,b,B\n"}, ["test, row 2, column mass"]),
    "other test labels": (
        TABLE,
        {"test": HEADER + "1,1,X\n2,2,Y\n"},
        ["(X and Y)", "(B and M)"],
    ),
    "two formats": (TABLE, {"test": SPARSE}, ["LIBSVM"]),
    "LIBSVM NaN": ("# note\n" + SPARSE + "1 1:nan\n", {}, ["row 6", "'1:nan'"]),
    "LIBSVM NaN label": (SPARSE + "NAN 1:1\n", {}, ["row 5", "'NAN'"]),
    "LIBSVM infinity": (SPARSE + "1 2:-inf\n", {}, ["row 5", "infinite"]),
    "LIBSVM text": (SPARSE + "1 1:2 oops\n", {}, ["row 5", "'oops'"]),
    "LIBSVM decimal comma": (SPARSE.replace("\n", ",5\n"), {}, ["row 1", "'2:1,5'"]),
    "LIBSVM order": (SPARSE + "1 2:1 1:1\n", {}, ["row 5", "out of order"]),
    "LIBSVM no label": (SPARSE + "1:1 2:1\n", {}, ["row 5", "one label"]),
    "LIBSVM labels": (SPARSE + "1,3 1:1\n", {}, ["row 5", "'1,3'", "several labels"]),
    "LIBSVM index": (SPARSE + "1 2000000000:1\n", {}, ["row 5", "limit of 100,000,000"]),
    "LIBSVM index overflow": (SPARSE + f"1 {10**30}:1\n", {}, ["row 5", "limit"]),
    "LIBSVM label key": (SPARSE, {"label": "y"}, ["dataset.label does not apply"]),
}


@pytest.mark.parametrize("case", CASES)
def test_refusal(load, case):
    content, keys, parts = CASES[case]
    with pytest.raises(InputError) as raised:
        load(content, **keys)
    assert [part for part in parts if part not in str(raised.value)] == [], raised.value


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", data)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, zipped])
def test_a_huge_expansion_is_refused_in_little_memory(load, pack):
    packed = pack(b"0" * 2**25)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="500 times its size"):
            load(packed)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
