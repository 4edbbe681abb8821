"""A table as people save it gives the values of the clean one."""

import bz2
import csv
import gzip
import io
import re

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

HEADER = "größe,mass,colour,diagnosis\n"
BODY = """\
1.5,1200.25,red,M
-2.25,30,bleué,B
0.125,4.5,red,M
4,2000,bleué,B
5.5,-7,red,B
6.75,8,bleué,M
"""
CLEAN = HEADER + BODY
X = [
    [1.5, 1200.25, 0, 1],
    [-2.25, 30, 1, 0],
    [0.125, 4.5, 0, 1],
    [4, 2000, 1, 0],
    [5.5, -7, 0, 1],
    [6.75, 8, 1, 0],
]
Y = list("MBMBBM")
ROWS = [line.split(",") for line in CLEAN.splitlines()]
DESCRIPTION = [["Column", "Meaning"], *([name, f"The {name}"] for name in ROWS[0])]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(rows, sep=","):
    return "".join(sep.join(row) + "\n" for row in rows)


def indexed(name, sep=","):
    return name + lines(ROWS[:1], sep) + lines([[str(i), *r] for i, r in enumerate(ROWS[1:])], sep)


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Part {number}")
        for row in rows:
            sheet.append([float(c) if re.fullmatch(r"[-\d.]+", c) else c or None for c in row])
    book.save(data := io.BytesIO())
    return data.getvalue()


FORMS = {
    "clean": CLEAN,
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "decimal commas, tabs": GERMAN.replace(";", "\t"),
    "decimal commas, spaces": GERMAN.replace(";", " "),
    "decimal commas, quoted": lines([[f'"{c.replace(".", ",")}"' for c in r] for r in ROWS]),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": lines([[cell.rjust(10) for cell in row] for row in ROWS], " "),
    "uneven tabs": CLEAN.replace(",", "\t").replace("\tred", "\t\tred"),
    "title": "Tumours, 2024\n\n" + CLEAN,
    "title, no header": "Tumours of 2024\n" + BODY,
    "title as wide as the table": "Tumours of our ward\n" + CLEAN.replace(",", " "),
    "title wider than the table": "All the tumours of our ward\n" + BODY.replace(",", " "),
    "header as a comment": "# " + CLEAN.replace(",", " "),
    "single quotes": lines([[f"'{cell}'" for cell in row] for row in ROWS]),
    "padded title": "Tumours,,,\nRows,6,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "units": HEADER + "cm,g,,\n" + BODY,
    "Orange": (HEADER + "continuous,continuous,bleué red,discrete\n,,,class\n" + BODY).replace(
        ",", "\t"
    ),
    "Orange, in short": (HEADER + "c,c,d,d\n,,,class\n" + BODY).replace(",", "\t"),
    "Orange, with roles": lines(
        [["diagnosis", "note", *ROWS[0][:3]], list("dsccd"), ["class", "meta"]]
        + [[row[3], "ok", *row[:3]] for row in ROWS[1:]],
        "\t",
    ),
    "numbered header": "0,1,2,3\n" + BODY,
    "years as names": "2019,2020,colour,class\n" + BODY,
    "blank rows": "\n" + CLEAN.replace("M\n", "M\n\n  \n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",,\n"),
    "trailing separators on some rows": BODY.replace("M\n", "M,\n"),
    "quotes": lines([[f'"{cell}"' for cell in row] for row in ROWS]),
    "quotes and spaces": lines([[f' "{cell}" ' for cell in row] for row in ROWS]),
    "spaces around cells": CLEAN.replace(",", " , "),
    "index": indexed(","),
    "index saved twice": indexed("Unnamed: 0,"),
    "index as R writes it": indexed("", " "),
    "empty column": CLEAN.replace(",red", ",,red").replace(",bl", ",?,bl").replace(",c", ",x,c"),
    "BOM": "\ufeff" + CLEAN,
    "BOM, no header": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "separate accent": CLEAN.replace("é", "e\u0301", 1),
    "mixed case": CLEAN.replace("M\n", " m \n", 1).replace("B\n", "b\n", 1),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("2000", '"2,000"'),
    "thousands points": GERMAN.replace("1200", "1.200").replace("2000", "2.000"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200").replace("2000", "2 000"),
    "minus sign": CLEAN.replace("-", "−"),
    "dash": CLEAN.replace("-", "–"),
    "row with no label": CLEAN + "Total,9999,,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(GERMAN.encode("utf-16")),
    "workbook": workbook(ROWS),
    "workbook after a description": workbook(DESCRIPTION, ROWS),
    "workbook, no header": workbook(ROWS[1:]),
    "workbook with a cover and margins": workbook(
        [["Read me"]], [["Tumours"], [], *(["", *row] for row in ROWS)]
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_values(read, load, form):
    assert read(FORMS[form]) == (X, Y)
    assert load(FORMS[form]) == load(CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_keep_their_accents(load, encoding):
    summary = load(CLEAN.encode(encoding), drop="COLOUR").summary()
    assert summary.axes == ("größe", "mass")


@pytest.mark.parametrize("word", ["−", "Noë", "Вуна", "糠撼雌绘", "72 ℃, 57 µm, 33 ㎡", "✅"])
def test_valid_utf8_is_never_taken_for_another_encoding(load, word):
    assert load(f"1;{word}\n2;0a\n" * 20).labels == ["0a", word]


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (CLEAN.replace(",", "~"), {"sep": "~"}),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
        ("7,3,red,M\n" + BODY, {"header": True}),
        ("1,2,red,B\n" + CLEAN, {"header": 2}),
        (workbook(ROWS * 2, ROWS), {"sheet": "part 1"}),
        (workbook(ROWS * 2, ROWS), {"sheet": 1}),
        (workbook(DESCRIPTION + [["more", "words"]] * 20, ROWS), {"label": "diagnosis"}),
        (lines(row[3:] + row[:3] for row in ROWS), {"label": " DIAGNOSIS"}),
        (lines(row[3:] + row[:3] for row in ROWS[1:]), {"label": 0}),
        (lines(["x y", *row, "z"] for row in ROWS[1:]), {"drop": "[0, -1]"}),
        (indexed('"a,b",'), {"drop": '["a,b"]'}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_keys_override_what_is_detected(read, content, keys):
    assert read(content, **keys) == (X, Y)


@pytest.mark.parametrize(
    ("cells", "sep", "keys", "values"),
    [
        (["1.250", "3.500"], ",", {}, [1.25, 3.5]),
        (["1.250", "3.500"], "\t", {}, [1.25, 3.5]),
        (["1.250", "0.500"], ";", {}, [1.25, 0.5]),
        (["1,250", "0,500"], ";", {}, [1.25, 0.5]),
        (["1,250", "1,000,000"], ";", {}, [1250, 1e6]),
        (["1.250", "1.000.000"], ";", {}, [1250, 1e6]),
        (["1,250", "850"], ";", {"decimal": "comma"}, [1.25, 850]),
        (["-1,001", "850"], ";", {"decimal": "."}, [-1001, 850]),
        (["1,5e3", ",5"], ";", {}, [1500, 0.5]),
    ],
)
def test_the_decimal_mark_follows_the_evidence(read, cells, sep, keys, values):
    found, _ = read(lines(zip(cells * 2, "aabb", strict=True), sep), **keys)
    assert found == [[value] for value in values * 2]


def test_numbers_in_a_workbook_are_never_in_doubt(read):
    rows = [["1.234", "a"], ["850", "b"]] * 2
    for decimal in (None, "comma"):
        assert read(workbook(rows), decimal=decimal)[0] == [[1.234], [850]] * 2


def test_a_table_of_words_keeps_its_first_row_and_loses_only_a_header(load):
    body = "red,big,yes\nblue,small,no\nred,small,no\nblue,big,yes\n" * 3
    assert load(body).summary().rows == 12
    assert load("colour,size,eaten\n" + body) == load(body)
    assert load("green,big,yes\n" + body).summary().rows == 13


def test_a_first_row_with_gaps_is_data(load):
    for first in ("?,?,?,M\n", ",,,M\n", "1,,,B\n"):
        assert load(first + BODY).summary().rows == 7
        assert load(HEADER + first + BODY).summary().rows == 7


def test_a_preamble_may_be_longer_than_the_table(load):
    assert load("# one of many remarks\n" * 40 + HEADER + BODY * 4) == load(BODY * 4)


def test_a_quoted_cell_may_hold_separators_and_line_breaks(load):
    dataset = load("text,y\n" + '"one, two\nthree, four",a\n"five; six",b\n' * 3)
    assert dataset.summary().classes == [("a", 3), ("b", 3)]


def test_words_with_spaces_stay_whole_between_tabs(read):
    assert read("1\ta b\n2\tc, d\n" * 2) == ([[1], [2]] * 2, ["a b", "c, d"] * 2)
    assert read("1 2\ta\n3 4\tb\n" * 2) == ([[1, 2], [3, 4]] * 2, ["a", "b"] * 2)


def test_a_last_column_that_is_seldom_filled_is_a_column(load):
    content = "a,1,\nb,2,\n" * 150 + "a,3,7\n"
    assert load(content, label=0).summary().features == 2


def test_labels_as_numbers_in_any_spelling(read):
    assert read("1,+1\n2,1.0\n3,-1\n4,-1.0\n")[1] == [1, 1, -1, -1]
    assert read("1;1,0\n2;1\n3;2,0\n4;2\n")[1] == [1, 1, 2, 2]


def test_letter_case_does_not_reorder_the_classes(read):
    assert read("1,b\n2,b\n3,M\n4,M\n")[1] == ["b", "b", "m", "m"]


def test_labels_and_names_stay_text(load):
    dataset = load("=1+1,<b>,$x_1\n" + "1,2,a|b\n3,4,=A1\n5,6,\x1b[1m\n" * 2)
    summary = dataset.summary()
    assert (summary.axes, summary.label) == (("=1+1", "<b>"), "$x_1")
    assert dataset.labels == ["=A1", "\\x1b[1m", "a|b"]


@pytest.mark.parametrize(
    "test",
    [
        lines(row[::-1] for row in ROWS),
        lines([row[2], "more", row[3], row[1], row[0]] for row in ROWS).replace("mass", "MASS"),
        BODY,
        indexed(","),
        GERMAN,
        workbook(ROWS),
    ],
    ids=["reversed", "extra column", "no header", "index", "decimal commas", "workbook"],
)
def test_a_test_table_is_matched_to_the_training_table(load, test):
    assert load(CLEAN, test) == load(CLEAN, CLEAN)


def test_the_training_table_settles_what_a_test_table_leaves_open(load):
    train = "x\tpaid\ty\n910,50\tTrue\ta\n2.310,5\tFalse\tb\n"
    split = load(train + train.partition("\n")[2], "x\tpaid\ty\n2.310\tTRUE\tb\n").split(0, 0)
    assert split.X_test.tolist() == [[2310, 0, 1]]


def test_a_test_table_of_one_row(load):
    split = load(CLEAN, HEADER + "1,2,red,m\n").split(0, 0)
    assert (split.X_test.tolist(), split.y_test.tolist()) == ([[1, 2, 0, 1]], ["M"])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    values=st.lists(
        st.lists(st.floats(-1e9, 1e9), min_size=3, max_size=3), min_size=6, max_size=12
    ),
    labels=st.sampled_from([("0", "1"), ("no", "yes"), ("a b", "c, d")]),
    sep=st.sampled_from(",;\t "),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    top=st.sampled_from([[], [list("wxyz")], [["A title"], [], list("wxyz")]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_is_written_is_read_back(read, values, labels, sep, mark, quoting, top, encoding):
    values = [[0.5, *row[1:]] for row in values[:1]] + values[1:]
    y = [labels[index % 2] for index in range(len(values))]
    cells = [[repr(value).replace(".", mark) for value in row] for row in values]
    writer = csv.writer(text := io.StringIO(), delimiter=sep, quoting=quoting)
    writer.writerows(top + [[*row, label] for row, label in zip(cells, y, strict=True)])
    found, found_y = read(text.getvalue().encode(encoding))
    assert (found, list(map(str, found_y))) == (values, y)
