"""The first step of a model that `svmrepro fit` saved, as scikit-learn's transformers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from svmrepro.conversion.models import refusal
from svmrepro.datasets.new_rows import FeatureReader
from svmrepro.datasets.preprocessing import Preparation
from svmrepro.datasets.samples import Schema


def converted_reader(reader: FeatureReader) -> Any:
    """Each transformer is fitted to a few made-up rows, and then given the reader's numbers."""
    schema = Schema(**reader.schema)
    if not reader.scale:
        return _for_raw_rows(schema)
    fitted = reader.preparation_
    if not schema.indices:
        return _for_table(schema, fitted)
    rows = np.zeros((1, np.ptp(schema.indices)))
    if fitted.scale != "minmax":
        return _adjusted(StandardScaler(with_mean=False).fit(rows), fitted, np.zeros(1, bool))
    densified = ColumnTransformer([("all", "passthrough", slice(0, rows.size))], sparse_threshold=0)
    steps = make_pipeline(densified, MinMaxScaler((-1, 1))).fit(rows)
    _adjusted(steps[-1], fitted, np.zeros(1, bool))
    return steps


def _for_raw_rows(schema: Schema) -> Any:
    """Pick the features from a DataFrame, and fill the gaps that stand for a word."""
    if schema.indices or not (schema.has_header or schema.gap_words):
        return FunctionTransformer()
    if not schema.has_header:
        raise refusal("A raw table without a header, whose gaps stand for words,")
    parts, row = [], {}
    for at, name in zip(schema.features, schema.headings(), strict=True):
        gap = schema.gap_words.get(at)
        step = "passthrough" if gap is None else SimpleImputer(strategy="constant", fill_value=gap)
        parts.append((f"column{at}", step, [name]))
        row[name] = [0.0 if gap is None else gap]
    transformer = ColumnTransformer(parts, verbose_feature_names_out=False)
    return transformer.set_output(transform="pandas").fit(pd.DataFrame(row))


def _for_table(schema: Schema, fitted: Preparation) -> ColumnTransformer:
    headings = dict(zip(schema.features, schema.headings(), strict=True))
    numeric = [headings[at] for at in schema.features if at not in schema.words]
    columns: dict[Any, Any] = dict(
        zip(numeric, np.nan_to_num(fitted.medians)[:, None], strict=True)
    )
    scaler = MinMaxScaler((-1, 1)) if fitted.scale == "minmax" else StandardScaler()
    parts = [("numbers", make_pipeline(SimpleImputer(strategy="median"), scaler), numeric)]
    for slot, (at, words) in enumerate(schema.words.items()):
        coded = [words[rank] for rank in fitted.coded[slot]]
        # A made-up word stands for all the rare words, which share the last feature.
        rest = ["".join(words) + "?"] * fitted.has_rest[slot]
        encoder = OneHotEncoder(categories=[coded + rest], handle_unknown="ignore")
        if rest:
            encoder.set_params(min_frequency=2, handle_unknown="infrequent_if_exist")
        gap = schema.gap_words.get(at, words[fitted.commonest[slot]])
        steps = make_pipeline(SimpleImputer(strategy="constant", fill_value=gap), encoder)
        parts.append((f"words{slot}", steps, [headings[at]]))
        columns[headings[at]] = np.array(coded * 2 + rest, object)
    n_rows = max(map(len, columns.values()))
    rows = pd.DataFrame({name: _padded(columns[name], n_rows) for name in headings.values()})
    transformer = ColumnTransformer(parts[0 if numeric else 1 :], sparse_threshold=0).fit(rows)
    if numeric:
        _adjusted(transformer.named_transformers_["numbers"][-1], fitted, np.isnan(fitted.medians))
    return transformer


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    return np.concatenate([values, values[:1].repeat(length - len(values))])


def _adjusted(scaler: Any, fitted: Preparation, was_empty: np.ndarray) -> Any:
    """Give the scaler the fitted numbers. A column that was empty in training stays constant."""
    if fitted.scale == "minmax":
        scaler.min_, scaler.scale_ = fitted.shift, fitted.spread
        return scaler
    is_scaled, ones = fitted.scale == "standard", np.ones(scaler.n_features_in_)
    scaler.mean_ = fitted.shift if is_scaled else 0 * ones
    scaler.scale_ = np.where(was_empty, np.inf, fitted.spread if is_scaled else ones)
    return scaler
