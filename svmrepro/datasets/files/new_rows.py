"""Reads the rows for which a trained model is to predict."""

from typing import Any

import numpy as np

from svmrepro.datasets.files import open_file
from svmrepro.datasets.files.cells import MISSING
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.labels import class_key
from svmrepro.datasets.files.libsvm import _columns, _parse
from svmrepro.datasets.files.numbers import apply_decimal_mark, read_numbers
from svmrepro.datasets.files.roles import match_columns
from svmrepro.datasets.folds import feature_frame
from svmrepro.datasets.samples import Remarks, Schema
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError


def new_rows(settings: FileSettings, schema: Schema, remarks: Remarks) -> tuple[Any, Any]:
    """The features as `Real.table` gives them, and the labels if the file has any."""
    grid = open_file("path", settings, schema.names, remarks)
    if isinstance(grid, Grid) == bool(schema.indices):
        raise InputError(f"Save {grid.source} in the format of {schema.source}.")
    if not isinstance(grid, Grid):
        X, labelled = _parse(grid)
        return _columns(X, *schema.indices), _labels(labelled.columns[0], schema)
    *positions, label = match_columns(schema, grid, remarks, needs_label=False)
    values, numeric = [], []
    for at, position in zip(schema.features, positions, strict=True):
        column = grid.columns[position]
        if at in schema.words:
            codes, words = column.words()
            values.append(np.array([np.nan if w in MISSING else w for w in words], object)[codes])
        else:
            values.append(read_numbers(grid, column, required=True))
            numeric.append((column, values[-1]))
    apply_decimal_mark(grid, numeric, settings.decimal, remarks)
    y = None if label < 0 else _labels(grid.columns[label], schema)
    return feature_frame(values, schema), y


def _labels(column: Column, schema: Schema) -> np.ndarray | None:
    known = {class_key(str(label), schema.exact_labels, set()): label for label in schema.labels}
    codes, words = column.words()
    labels = [
        None if word in MISSING else known.get(class_key(word, schema.exact_labels, {*known}), word)
        for word in words
    ]
    return None if labels.count(None) == len(labels) else np.array(labels, object)[codes]
