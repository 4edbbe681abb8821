"""Reads a user's data files into `Samples`.

`content` unpacks a file and decodes its text. `delimited`, `workbook`, `arff` and `frames` each
turn one format into a `Table`, and `layout` and `header` find where its data start. `training`
decides what each column is, and records that in a `Schema`. `features` reads the training rows and
all later rows by that schema. A LIBSVM file is not a table: `libsvm` makes a sparse matrix.
"""

from contextlib import ExitStack
from typing import Any

from svmrepro.datasets.files.arff import arff_table, is_arff
from svmrepro.datasets.files.content import Content, Text
from svmrepro.datasets.files.delimited import delimited_table
from svmrepro.datasets.files.frames import parquet_table
from svmrepro.datasets.files.libsvm import is_libsvm, libsvm_samples
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.files.training import table_samples
from svmrepro.datasets.files.workbook import workbook_table
from svmrepro.datasets.samples import Reading, Samples
from svmrepro.errors import InputError

# .xlsx and .ods are zip archives, and .xls is an OLE container.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_files(reading: Reading) -> Samples:
    """Read `path` and any `test_path`. The contents decide the format, and the name never does."""
    path, test_path = reading.settings.path, reading.settings.test_path
    with ExitStack() as files:
        train = read_content(Content.open("dataset.path", path, files), reading)

        def read_test(reading: Reading) -> Any:
            test = read_content(Content.open("dataset.test_path", str(test_path), files), reading)
            if type(test) is not type(train):
                raise InputError(
                    "One of dataset.path and dataset.test_path is a table, and the other is in "
                    "LIBSVM format. Save both the same way."
                )
            return test

        if isinstance(train, Table):
            return table_samples(train, reading, read_test if test_path else None)
        return libsvm_samples(train, read_test(reading) if test_path else None, reading)


def read_content(content: Content, reading: Reading) -> Table | Text:
    """Return a table, or the text of a LIBSVM file."""
    if content.start().startswith(_WORKBOOKS):
        return workbook_table(content, reading)
    if content.start() == b"PAR1\x15":
        return parquet_table(content, reading)
    text = Text.decode(content, reading)
    if reading.settings.sep is None and reading.rules.knows_arff_and_kernel_files and is_arff(text):
        return arff_table(text, reading)
    if reading.settings.sep is None and is_libsvm(text):
        return text
    return delimited_table(text, reading)
