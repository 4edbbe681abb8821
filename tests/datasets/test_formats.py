"""ARFF, KEEL, Parquet, other workbooks and archives give the values of the same table as CSV."""

import gzip
import io
import lzma
import os
import re
import sys
import threading
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlwt

from svmrepro.errors import InputError, TooLargeError
from svmrepro.runtime import memory

CSV = "glaze,height,kind\nred,2,cup\nblue,6,jug\ngreen,2.2,cup\nred,5.5,jug\n"
X = [[2, 0, 0, 1], [6, 1, 0, 0], [2.2, 0, 1, 0], [5.5, 0, 0, 1]]
Y = ["cup", "jug"] * 2
FRAME = pd.read_csv(io.StringIO(CSV))
HEAD = """\
@relation pots
@attribute glaze {red,blue,green}
@attribute height numeric
@attribute kind {cup,jug}
@data
"""
ARFF = HEAD + CSV.partition("\n")[2]
KEEL = """\
@relation pots
@attribute glaze{red, blue, green}
@attribute kind {cup, jug}
@attribute height real [2.0, 6.0]
@inputs glaze, height
@outputs kind
@data
red, cup, 2
blue, jug, 6
green, cup, 2.2
red, jug, 5.5
"""


def zipped(**parts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return packed.getvalue()


def workbook(engine):
    FRAME.to_excel(data := io.BytesIO(), index=False, engine=engine, startrow=2)
    return data.getvalue()


def xls():
    sheet = (book := xlwt.Workbook()).add_sheet("pots")
    for row, cells in enumerate([FRAME.columns, *FRAME.to_numpy()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(data := io.BytesIO())
    return data.getvalue()


FORMS = {
    "ARFF": ARFF,
    "ARFF with comments": "% Pots, 5%\n\n" + ARFF.replace("\n", " % it's, {a}\n") + "%\n",
    "ARFF in capitals, with tabs": ARFF.replace("@attribute ", "@ATTRIBUTE\t").replace(
        " numeric", "\tINTEGER"
    ),
    "ARFF with quotes": ARFF.replace("red", "'red'")
    .replace("jug", '"jug"')
    .replace("glaze", "'glaze, 5% {x}'"),
    "ARFF with a string": ARFF.replace("{red,blue,green}", "string"),
    "ARFF with spaces": HEAD + CSV.partition("\n")[2].replace(",", " "),
    "ARFF with spaces and commas": HEAD + CSV.partition("\n")[2].replace(",c", " c"),
    "ARFF with trailing commas": HEAD + CSV.partition("\n")[2].replace("\n", ",\r\n"),
    "sparse ARFF": HEAD + "{1 2}\n{0 blue, 1 6, 2 jug}\n{0 green,1 2.2}\n{1 5.5, 2 jug}\n",
    "KEEL": KEEL,
    "KEEL without outputs": KEEL.replace("@outputs kind\n", ""),
    "KEEL with an attribute that is no input": re.sub(
        r"(?m)^(\w+), (\w+), (.*\d)$", r"\1, \2, \3, \2", KEEL
    ).replace("@inputs", "@attribute copy {cup, jug}\n@inputs"),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped(**{"pots/pots.csv": CSV, "__MACOSX/pots/._pots.csv": "x"}),
    "zipped ARFF": zipped(pots=ARFF),
    "zipped workbook": zipped(pots=workbook("openpyxl")),
    "ods": workbook("odf"),
    "xls": xls(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_clean_values(read, load, form):
    assert read(FORMS[form]) == (X, Y)
    assert load(FORMS[form]) == load(CSV)
    assert load(FORMS[form]).summary().label == "kind"


def test_arff_attributes_have_their_declared_types(load):
    head = "@relation r\n@attribute n {1,2,NA}\n@attribute x real\n@attribute y {AA,Aa,NA}\n@data\n"
    dataset = load(head + "1,1,AA\n2,?,Aa\nNA,<null>,NA\n?,4,AA\n" * 2)
    table, _ = dataset.table()
    assert dataset.labels == ["AA", "Aa", "NA"]
    assert table[:4].astype(object).fillna(0).to_dict("list") == {
        "n": ["1", "2", "NA", 0],
        "x": [1, 0, 0, 4],
    }


def test_parquet(read, load):
    pytest.importorskip("pyarrow")
    assert read(FRAME.to_parquet()) == (X, Y)
    assert read(FRAME.astype({"glaze": "category"}).set_index("glaze").to_parquet()) == (X, Y)
    with pytest.raises(InputError, match="as Parquet"):
        load(FRAME.to_parquet()[:-20])
    with pytest.raises(InputError, match="500 times its size"):
        load(pd.DataFrame(False, pd.RangeIndex(2**22), list("abcd")).to_parquet(compression="gzip"))


def test_a_parquet_column_of_lists_is_numeric_features(read, load):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"embedding": [[1, 2.5], [3, 4], None, [5, 6]], "kind": Y})
    assert read(frame.to_parquet()) == ([[1, 2.5], [3, 4], [3, 4], [5, 6]], Y)
    for cells in ([[1], [2, 3]], [["a"], ["b"]], [{"a": 1}, {"a": 2}]):
        content = FRAME.assign(more=cells * 2).to_parquet()
        with pytest.raises(InputError, match="Column more of train holds lists or records"):
            load(content)
        assert read(content, drop="more") == (X, Y)


def test_parquet_without_its_extra_names_the_command(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install '\.\[parquet\]'"):
        load(b"PAR1\x15\x04")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "pink,1,cup\n", "row 10: 'pink,1,cup' has a value that its attribute does not"),
        (ARFF + "red,tall,cup\n", "row 10: .* has text where a number"),
        (ARFF + "red,1\n", "row 10: .* one value for each attribute"),
        (ARFF + "red,inf,cup\n", "row 10, column height: 'inf' is infinite"),
        (ARFF + "'red,1,cup\n", "row 10: .* is not valid ARFF"),
        (ARFF.replace("numeric", "relational"), "row 3: .* does not declare"),
        (HEAD, "no rows of data"),
        (HEAD.removesuffix("@data\n"), "no @data line"),
        (KEEL.replace("@outputs", "@outputs glaze,"), "2 outputs. Choose one with dataset.label"),
        (zipped(a=CSV, b=CSV), r"holds 2 files \(a and b\)"),
        (lzma.compress(CSV.encode())[:-30], "Cannot read"),
        (xls()[:600], "as an .xlsx, .xls or .ods workbook"),
        ("1 0:1 1:4 2:1\n2 0:2 1:1 2:9\n", "precomputed kernel format"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize(
    "pack", [lambda data: lzma.compress(data, preset=0), lambda d: zipped(a=d)]
)
def test_the_limit_on_expansion_holds(load, pack):
    with pytest.raises(InputError, match="500 times its size"):
        load(pack(b"0" * 2**25))


def test_a_far_cell_does_not_make_a_workbook_fill_the_memory(load):
    (book := openpyxl.Workbook()).active.append([1, 2])
    book.active["XFD1048576"] = 1
    book.save(data := io.BytesIO())
    with pytest.raises(InputError, match="the limit"):
        load(data.getvalue())


def test_an_error_in_a_workbook_is_warned_of(load):
    FRAME.replace({6: "#DIV/0!", 2: "#N/A"}).to_excel(data := io.BytesIO(), index=False)
    (warning,) = load(data.getvalue()).summary().warnings
    assert warning.endswith("count as empty cells: B3 (#DIV/0!).")


def test_sparse_arff_is_refused_before_it_is_made_dense(load, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**28)
    head = "@relation r\n" + "".join(f"@attribute a{at} real\n" for at in range(5000))
    with pytest.raises(TooLargeError, match="LIBSVM format"):
        load(head + "@data\n" + "{1 1}\n" * 20_000)


def test_the_name_never_decides_the_format(load, tmp_path):
    (path := tmp_path / "pots.csv.gz").write_text(CSV)
    assert load("", path=str(path)) == load(CSV)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_is_read(load, tmp_path, pack):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_bytes, args=[pack(CSV.encode())], daemon=True).start()
    assert load("", path=str(path)) == load(CSV)
