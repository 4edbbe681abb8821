"""Reads the rows for which a trained model is to predict."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from svmrepro.datasets.files import libsvm, read_content
from svmrepro.datasets.files.content import Content, Text
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.labels import class_key, with_label_text
from svmrepro.datasets.files.roles import match_columns
from svmrepro.datasets.files.table import read_features
from svmrepro.datasets.folds import feature_frame
from svmrepro.datasets.samples import Remarks, Schema
from svmrepro.datasets.settings import FileSettings
from svmrepro.errors import InputError


def new_rows(settings: FileSettings, schema: Schema, remarks: Remarks) -> tuple[Any, Any]:
    """The features as `Real.table` gives them, and the labels if the file has any."""
    with ExitStack() as files:
        content = Content.open("path", settings.path, files)
        if schema.indices:
            text = Text.decode(content, settings.encoding, remarks)
            X, labelled = libsvm.parse(text, settings, needs_labels=False)
            if schema.indices[0] > X.indices.min(initial=1):
                raise InputError(
                    f"{text.source} has an index 0, but {schema.source} counts from 1."
                )
            return libsvm.feature_range(X, *schema.indices), _labels(labelled, schema, settings)
        grid = read_content(content, settings, schema.names, remarks)
        if not isinstance(grid, Grid):
            raise InputError(f"{grid.source} is in LIBSVM format, but {schema.source} is a table.")
        positions = match_columns(schema, grid, remarks, needs_label=False)
        grid, is_words = grid.select(positions), np.isin(schema.features, schema.words).tolist()
        numbers, worded = read_features(grid, is_words, settings, remarks)
        numeric, words = (values.astype(float) for values in numbers), map(_words, worded)
        X = feature_frame([next(words if one else numeric) for one in is_words], schema)
        return X, None if positions[-1] < 0 else _labels(grid, schema, settings)


def _words(column: Column) -> np.ndarray:
    codes, words = column.words()
    return np.array([np.nan if word in column.missing else word for word in words], object)[codes]


def _labels(grid: Grid, schema: Schema, settings: FileSettings) -> np.ndarray | None:
    """The last column in the training file's spelling, with None for a gap."""
    column, exact = with_label_text(grid, settings).columns[-1], schema.exact_labels
    known = {class_key(str(label), exact): label for label in schema.labels}
    codes, words = column.words()
    gaps = column.missing - known.keys() - set(known.values())
    labels = [None if w in gaps else known.get(class_key(w, exact, known), w) for w in words]
    return None if labels.count(None) == len(labels) else np.array(labels, object)[codes]
