"""Reads a user's data files into `Samples`.

`content` unpacks a file and decodes its text. One module for each format then makes a `Grid` of
columns: `delimited` and `workbook`, for which `layout` and `header` find where the data start,
`arff`, and `frames`. `table` turns grids into features and labels. `libsvm` makes no grid.
"""

from contextlib import ExitStack

from svmrepro.datasets.files.arff import arff_grid, is_arff
from svmrepro.datasets.files.content import Content, Text
from svmrepro.datasets.files.delimited import delimited_grid
from svmrepro.datasets.files.frames import parquet_grid
from svmrepro.datasets.files.grid import Grid
from svmrepro.datasets.files.libsvm import is_libsvm, libsvm_samples
from svmrepro.datasets.files.table import table_samples
from svmrepro.datasets.files.workbook import workbook_grid
from svmrepro.datasets.samples import Remarks, Samples
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError

# .xlsx and .ods are zip archives, and .xls is an OLE container.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_files(settings: FileSettings, remarks: Remarks) -> Samples:
    """Read `path` and any `test_path`. The contents decide the format, and the name never does."""
    with ExitStack() as files:
        content = Content.open("path", settings.path, files)
        train, test = read_content(content, settings, [settings.label or ""], remarks), None
        if settings.test_path is not None:
            names = [column.name for column in train.columns] if isinstance(train, Grid) else []
            content = Content.open("test_path", settings.test_path, files)
            test = read_content(content, settings, names, remarks)
        if isinstance(train, Grid) and not isinstance(test, Text):
            return table_samples(train, test, settings, remarks)
        if isinstance(train, Text) and not isinstance(test, Grid):
            return libsvm_samples(train, test, settings, remarks)
    raise InputError(
        "One of dataset.path and dataset.test_path is a table, and the other is in LIBSVM format. "
        "Save both the same way."
    )


def read_content(
    content: Content, settings: FileSettings, names: list[str], remarks: Remarks
) -> Grid | Text:
    """Return a table's cells, or a LIBSVM file's text. `names` help to recognise the header."""
    if content.start().startswith(_WORKBOOKS):
        return workbook_grid(content, settings, names, remarks)
    if content.start() == b"PAR1\x15":
        return parquet_grid(content, settings)
    text = Text.decode(content, settings.encoding, remarks)
    if settings.sep is None and not settings.first_release and is_arff(text):
        return arff_grid(text, settings, remarks)
    if settings.sep is None and is_libsvm(text):
        return text
    return delimited_grid(text, settings, names, remarks)
