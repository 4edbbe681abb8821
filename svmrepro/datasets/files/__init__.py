"""Reads a user's data files into `Samples`.

A table is read in four steps: its bytes (`content`), its rows (`delimited`, `workbook`), its
columns of text (`layout`, `grid`), and its features and labels (`table`, `numbers`, `labels`).
`libsvm` reads files in LIBSVM format.
"""

from svmrepro.datasets.files.content import Text, read_bytes
from svmrepro.datasets.files.delimited import delimited_grid
from svmrepro.datasets.files.grid import Grid
from svmrepro.datasets.files.libsvm import is_libsvm, libsvm_samples
from svmrepro.datasets.files.table import table_samples
from svmrepro.datasets.files.workbook import is_workbook, workbook_grid
from svmrepro.datasets.samples import Remarks, Samples
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError


def read_files(settings: FileSettings, remarks: Remarks) -> Samples:
    """Read `path` and any `test_path`. The contents decide the format, and the name never does."""
    train = open_file("path", settings, [settings.label or ""], remarks)
    test = None
    if settings.test_path is not None:
        has_names = isinstance(train, Grid) and train.has_header
        names = [c.name for c in train.columns] if isinstance(train, Grid) and has_names else []
        test = open_file("test_path", settings, names, remarks)
    if isinstance(train, Grid) and not isinstance(test, Text):
        return table_samples(train, test, settings, remarks)
    if isinstance(train, Text) and not isinstance(test, Grid):
        return libsvm_samples(train, test, settings, remarks)
    raise InputError(
        "One of dataset.path and dataset.test_path is a table, and the other is in LIBSVM format. "
        "Save both the same way."
    )


def open_file(key: str, settings: FileSettings, names: list[str], remarks: Remarks) -> Grid | Text:
    """Return a table's cells, or a LIBSVM file's text. `names` help to recognise the header."""
    source, data = read_bytes(key, getattr(settings, key))
    if is_workbook(data):
        return workbook_grid(source, data, settings, names, remarks)
    text = Text.decode(source, data, settings.encoding)
    if settings.sep is None and is_libsvm(text):
        return text
    return delimited_grid(text, settings, names, remarks)
