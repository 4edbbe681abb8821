"""Reads the rows for which a trained model is to predict, from a file or as a Pipeline's step."""

import warnings
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from svmrepro.datasets.files import libsvm, read_content
from svmrepro.datasets.files.content import Content, Text
from svmrepro.datasets.files.features import NEW_WORDS, feature_frame, read_features
from svmrepro.datasets.files.frames import as_frame, frame_table
from svmrepro.datasets.files.labels import known_labels
from svmrepro.datasets.files.roles import match_columns
from svmrepro.datasets.preprocessing import Preparation
from svmrepro.datasets.samples import Reading, Schema
from svmrepro.datasets.settings import file_settings
from svmrepro.errors import InputError


class NewRows(NamedTuple):
    """The rows of a file, without the empty ones.

    Attributes
    ----------
    X : DataFrame or CSR matrix
        The features, as `Real.table` gives them.
    y : ndarray or None
        The labels, with None for a gap. None if the file has no label.
    empty_rows, empty_lines : ndarray of bool
        For each row of the file, whether all its cells are missing, or it is a line without cells.
    """

    X: Any
    y: np.ndarray | None
    empty_rows: np.ndarray
    empty_lines: np.ndarray
    notes: list[str]
    warnings: list[str]


def read_new_rows(path: object, schema: Schema, **keys: Any) -> NewRows:
    """Read a file as the training file of this schema was read. `keys` are of dataset=file."""
    reading = _reading(schema, path=str(path), **keys)
    with ExitStack() as files:
        content = Content.open("the path of the new rows", str(path), files)
        if schema.indices:
            X, table = libsvm.new_rows(Text.decode(content, reading), schema.indices, reading)
            label: int | None = 0
            is_empty, used = np.zeros(len(table.frame), bool), table
        else:
            if isinstance(found := read_content(content, reading), Text):
                raise InputError(f"{found.source} is in LIBSVM format, but {schema.source} is not.")
            table, partners = found, match_columns(schema, found, reading)
            # Where every feature is present or absent, a row with none of them is a sample too.
            all_ticked = all(schema.gap_words.get(at) == "" for at in schema.features)
            if (is_empty := table.empty_rows() & (not all_ticked)).all():
                raise InputError(f"{table.source} has no rows of data.")
            used, label = table.take(~is_empty), partners.get(schema.label)
            X = feature_frame(*read_features(used, partners, schema, reading)[:3], schema)
    y = None if label is None else known_labels(used, label, schema, reading)
    lines = np.union1d(table.frame.index, table.empty_lines)
    empty = np.isin(lines, table.frame.index[is_empty]), np.isin(lines, table.empty_lines)
    return NewRows(X, y, *empty, reading.notes, reading.warnings)


def _reading(schema: Schema, **keys: Any) -> Reading:
    trained = {"exact_labels": schema.exact_labels, "na_values": schema.na_values}
    return Reading(file_settings(**trained | keys), schema=schema, is_new=True)


class FeatureReader(TransformerMixin, BaseEstimator):
    """The first step of a saved model. It reads, imputes, scales and codes rows as its run did.

    Parameters
    ----------
    schema : dict
        The fields of a `Schema`. As plain data they load under any version of pydantic.
    scale : {"standard", "minmax", "none"} or None
        With None, the rows are only read, for a solver that takes them raw.
    """

    def __init__(self, schema: dict[str, Any], scale: str | None) -> None:
        self.schema, self.scale = schema, scale

    def fit(self, X: Any, y: Any = None) -> "FeatureReader":
        if self.scale:
            self.preparation_ = Preparation.fit(*self._read(X)[:2], self.scale)
        self.is_fitted_ = True
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        numbers, categories, words = self._read(X)
        if self.scale:
            return self.preparation_.apply(numbers, categories)
        return (
            numbers
            if sparse.issparse(numbers)
            else feature_frame(numbers, categories, words, Schema(**self.schema))
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        schema = Schema(**self.schema)
        if schema.indices:
            return np.array([f"x{at}" for at in range(np.ptp(schema.indices))], object)
        if not self.scale:
            return np.array(schema.headings(), object)
        fitted = self.preparation_
        heading = dict(zip(schema.features, schema.headings(), strict=True))
        names = [str(heading[at]) for at in schema.features if at not in schema.words]
        for slot, (at, words) in enumerate(schema.words.items()):
            coded = [words[rank] or "absent" for rank in fitted.coded[slot]]
            names += [f"{heading[at]}_{word}" for word in coded + ["other"] * fitted.has_rest[slot]]
        return np.array(names, object)

    def _read(self, X: Any) -> tuple[Any, np.ndarray, dict[int, list[str]]]:
        schema = Schema(**self.schema)
        if schema.indices:
            matrix = libsvm.checked_matrix(X)
            # The matrix of a LIBSVM file ends at the last index that the file happens to use.
            width = int(np.ptp(schema.indices))
            if matrix.shape[1] != width and not sparse.issparse(X):
                raise InputError(f"X has {matrix.shape[1]} columns, but training had {width}.")
            matrix.resize(matrix.shape[0], width)
            return libsvm.feature_range(matrix, 0, width), np.empty((matrix.shape[0], 0)), {}
        reading = _reading(schema, path="X")
        table = frame_table("X", as_frame(X), reading)
        features = read_features(table, match_columns(schema, table, reading), schema, reading)
        for warning in reading.warnings:
            if NEW_WORDS in warning:
                warnings.warn(warning, stacklevel=2)
        return features[:3]
