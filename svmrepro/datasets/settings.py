"""The `dataset.*` keys of each kind of data set. docs/data.md and configuration.md explain them.

Checking them reads no data and imports nothing heavy, so that a mistyped key is refused at once.
"""

import codecs
import csv
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    StrictBool,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from svmrepro.common.validation import (
    Number,
    OneOrMore,
    Positive,
    Record,
    at_least,
    choice,
    validated,
)
from svmrepro.errors import InputError

# The `dataset` section of a configuration, as it is saved. `parse_dataset` makes it a record.
Section = dict[str, Any]

MAX_VALUES = 1_000_000_000
# Each names a column that decides the folds.
FOLD_KEYS = ("groups", "time", "fold_column")
# The command line must pass these values on as they were typed, without parsing them.
VERBATIM_KEYS = (
    *("path", "test_path", "encoding", "label", "sheet"),
    *("drop", "keep", "categorical", "sep", "decimal", "na_values"),
    *FOLD_KEYS,
)
# These say how a file is written, and so may differ for a file of new rows.
LAYOUT_KEYS = ("sep", "decimal", "encoding", "header", "sheet", "na_values")
LEAVE_ONE_OUT = "loo"
# These are saved only if they differ from their defaults, so that they rename no output folder.
_OPTIONAL_KEYS = (
    *("test_size", "keep", "exact_labels", "na_values", "positive"),
    *(*FOLD_KEYS, "stratify", "target"),
)
_CHARACTERS = {"comma": ",", "point": ".", "semicolon": ";", "space": " ", "tab": "\t", "\\t": "\t"}


class DatasetSettings(Record):
    name: str
    kind: str


class DiscSettings(Record):
    center: OneOrMore[Number]
    radius: Positive

    @field_validator("center")
    @classmethod
    def _check_center(cls, center: list[float]) -> list[float]:
        if len(center) != 2:
            raise ValueError("must have two coordinates")
        return center


def _covariance_form(value: Any) -> str:
    if not isinstance(value, list):
        return "number"
    return "matrix" if value and isinstance(value[0], list) else "diagonal"


class ComponentSettings(Record):
    """One Gaussian of a mixture."""

    weight: Positive = 1.0
    mean: OneOrMore[Number]
    covariance: Annotated[
        Annotated[Positive, Tag("number")]
        | Annotated[list[Positive], Tag("diagonal")]
        | Annotated[list[list[Number]], Tag("matrix")],
        Discriminator(_covariance_form),
    ]

    @field_validator("covariance")
    @classmethod
    def _check_covariance(cls, value: Any, info: ValidationInfo) -> Any:
        if not isinstance(value, list) or "mean" not in info.data:
            return value
        size, rows = len(info.data["mean"]), [row for row in value if isinstance(row, list)]
        if any(len(part) != size for part in (value, *rows)):
            raise ValueError(f"must be a number, {size} variances or a {size} × {size} matrix")
        if rows:
            import numpy as np

            matrix: np.ndarray = np.array(rows)
            if not np.allclose(matrix, matrix.T, atol=0) or np.linalg.matrix_rank(matrix) < size:
                raise ValueError("must be symmetric and of full rank")
            if np.linalg.eigvalsh(matrix)[0] <= 0:
                raise ValueError("must be positive definite")
        return value


class GeneratedSettings(DatasetSettings):
    n_train: Annotated[int, at_least(2)]
    n_test: Annotated[int, at_least(2)]
    balance: Number

    @property
    def n_features(self) -> int:
        """A kind of data set with another number of features overrides this."""
        return 2

    def class_sizes(self, n_samples: int) -> tuple[int, int]:
        """How many of `n_samples` samples belong to class +1, and how many to class -1."""
        n_positive = round(n_samples * self.balance)
        return n_positive, n_samples - n_positive

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if not 0 < self.balance < 1:
            raise InputError(f"dataset.balance must lie between 0 and 1, but is {self.balance:g}.")
        for key, size in (("dataset.n_train", self.n_train), ("dataset.n_test", self.n_test)):
            if size * self.n_features > MAX_VALUES:
                raise InputError(
                    f"{key}={size} with {self.n_features} features is past the limit of "
                    f"{MAX_VALUES:,} values."
                )
            if 0 in self.class_sizes(size):
                raise InputError(
                    f"{key}={size} with dataset.balance={self.balance:g} leaves a class empty."
                )
        return self


class CirclesSettings(GeneratedSettings):
    uniform_in: Literal["radius", "area"]
    positive: DiscSettings
    negative: DiscSettings


class GaussiansSettings(GeneratedSettings):
    positive: OneOrMore[ComponentSettings]
    negative: OneOrMore[ComponentSettings]

    @property
    def n_features(self) -> int:
        return len(self.positive[0].mean)

    @model_validator(mode="after")
    def _check_dimensions(self) -> Self:
        for key, mixture in (("positive", self.positive), ("negative", self.negative)):
            if len({len(component.mean) for component in mixture}) > 1:
                raise InputError(f"The means of dataset.{key} differ in length.")
        if (first := self.n_features) != (other := len(self.negative[0].mean)):
            raise InputError(
                f"dataset.positive has {first} features, but dataset.negative has {other}."
            )
        return self


def _text(value: Any, info: ValidationInfo) -> str | None:
    key = f"dataset.{info.field_name}"
    if value is None or value == "null":
        return None
    if not isinstance(value, str):
        raise InputError(f"{key} must be text, but is {value!r}. In YAML, quote it.")
    # Hydra's users habitually quote unusual text twice, so the inner quotes are removed.
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    if not value:
        raise InputError(f"{key} is empty. Give a value, or leave the key out.")
    return value


def _name_or_position(value: Any, info: ValidationInfo) -> str | None:
    return _text(str(value) if type(value) is int else value, info)


def _column_or_false(value: Any, info: ValidationInfo) -> str | bool | None:
    return (
        False if value is False or value in ("false", "False") else _name_or_position(value, info)
    )


def _class_name(value: Any, info: ValidationInfo) -> str | None:
    return _text(str(value) if isinstance(value, int | float) else value, info)


def _column_list(value: Any, info: ValidationInfo) -> list[str]:
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        quote = '"' if '"' in value else "'"
        (entries,) = csv.reader([value[1:-1]], quotechar=quote, skipinitialspace=True)
        return [entry.strip() for entry in entries if entry.strip()]
    entries = value if isinstance(value, list) else [value]
    return [name for entry in entries if (name := _name_or_position(entry, info))]


def _path(value: Any, info: ValidationInfo) -> str:
    if (path := _text(value, info)) is None:
        raise InputError("dataset.path is missing. Name your file: dataset.path=tumours.csv.")
    return path


def _encoding(value: Any, info: ValidationInfo) -> str | None:
    try:
        codecs.lookup((encoding := _text(value, info)) or "utf-8")
    except LookupError as error:
        raise InputError(
            f"Unknown dataset.encoding {value!r}. Give one such as utf-8 or cp1250."
        ) from error
    return encoding


def _character(value: Any, info: ValidationInfo) -> str | None:
    if (text := _text(value, info)) is None:
        return None
    character = _CHARACTERS.get(text, text)
    if info.field_name == "decimal" and character not in (".", ","):
        raise ValueError("must be point or comma")
    if len(character) != 1 or character in '"\r\n':
        raise ValueError("must be one character, tab or space")
    return character


def _header(value: Any) -> bool | int | None:
    if value is None or isinstance(value, bool) or (type(value) is int and value > 0):
        return value
    raise ValueError("must be true, false or the header's row number from 1")


def _folds(value: Any) -> int | str:
    if value != LEAVE_ONE_OUT and not (
        type(value) in (int, float) and value >= 2 and value % 1 == 0
    ):
        raise ValueError("must be a whole number of at least 2, or loo")
    return value if value == LEAVE_ONE_OUT else int(value)


def _share(value: Any) -> float | None:
    if value is not None and not (type(value) is float and 0 < value < 1):
        raise ValueError("must be a share of the rows between 0 and 1, such as 0.3")
    return value


def _spellings(value: Any, info: ValidationInfo) -> list[str] | None:
    if value is None or value == "null":
        return None
    if isinstance(value, str):
        return _column_list(value, info)
    entries = value if isinstance(value, list) else [value]
    return ["null" if entry is None else str(entry) for entry in entries]


_Columns = Annotated[list[str], BeforeValidator(_column_list)]
_Column = Annotated[str | None, BeforeValidator(_name_or_position)]


class RealSettings(DatasetSettings):
    drop: _Columns
    folds: Annotated[int | Literal["loo"], BeforeValidator(_folds)]
    scale: Literal["standard", "minmax", "none"]
    test_size: Annotated[float | None, BeforeValidator(_share)] = None
    positive: Annotated[str | None, BeforeValidator(_class_name)] = None
    stratify: StrictBool = True
    target: Literal["classes", "numbers"] = "classes"

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        given = {
            "dataset.test_path": getattr(self, "test_path", None) is not None,
            "dataset.test_size": self.test_size is not None,
            "dataset.folds=loo": self.folds == LEAVE_ONE_OUT,
        }
        if len(keys := [key for key in given if given[key]]) > 1:
            raise InputError(f"{keys[0]} and {keys[1]} both choose the test rows. Leave one out.")
        return self


class BundledSettings(RealSettings):
    source: Literal["breast_cancer", "wine", "digits", "diabetes"]


class TableSettings(RealSettings):
    """A user's table, in memory or in a file."""

    label: _Column
    categorical: _Columns
    missing: Literal["impute", "drop"]
    keep: _Columns = []  # noqa: RUF012 (pydantic copies a default)
    exact_labels: StrictBool = False
    na_values: Annotated[list[str] | None, BeforeValidator(_spellings)] = None
    groups: Annotated[str | Literal[False] | None, BeforeValidator(_column_or_false)] = None
    time: _Column = None
    fold_column: _Column = None

    @property
    def fold_key(self) -> tuple[str, str] | None:
        """The key that names a column to decide the folds, and its value."""
        return next(((key, typed) for key in FOLD_KEYS if (typed := getattr(self, key))), None)

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        given = [f"dataset.{key}" for key in FOLD_KEYS if getattr(self, key)]
        if self.time or self.fold_column:
            given += ["dataset.folds=loo"] * (self.folds == LEAVE_ONE_OUT)
            given += ["dataset.stratify=false"] * (not self.stratify)
        if self.fold_column:
            given += [
                f"dataset.{key}" for key in ("test_size", "test_path") if getattr(self, key, None)
            ]
        if len(given) > 1:
            raise InputError(
                f"{given[0]} and {given[1]} are two rules for the folds. Leave one out."
            )
        return self


class FileSettings(TableSettings):
    path: Annotated[str, BeforeValidator(_path)]
    test_path: Annotated[str | None, BeforeValidator(_text)]
    encoding: Annotated[str | None, BeforeValidator(_encoding)]
    sep: Annotated[str | None, BeforeValidator(_character)]
    decimal: Annotated[str | None, BeforeValidator(_character)]
    sheet: _Column
    header: Annotated[bool | int | None, BeforeValidator(_header)]

    @property
    def file_names(self) -> list[str]:
        return [Path(path).name for path in (self.path, self.test_path) if path]


# The defaults of dataset=file, for all keys but the path.
PLAIN_FILE: dict[str, Any] = {
    **dict.fromkeys(("test_path", "encoding", "sep", "decimal", "sheet", "header", "label")),
    **{"name": "file", "kind": "file", "drop": [], "categorical": [], "missing": "impute"},
    **{"folds": 10, "scale": "standard"},
}
_KINDS: dict[str, type[DatasetSettings]] = {
    "circles": CirclesSettings,
    "gaussians": GaussiansSettings,
    "bundled": BundledSettings,
    "file": FileSettings,
    "memory": TableSettings,
}
_SAVED_ORDER = (
    *("name", "kind", "source", "path", "test_path", "encoding", "sep", "decimal", "label"),
    *("sheet", "drop", "categorical", "header", "missing", "folds", "scale", *_OPTIONAL_KEYS),
)


def file_settings(**keys: Any) -> FileSettings:
    """Check these keys of dataset=file, and leave the others at their defaults."""
    return validated(FileSettings, PLAIN_FILE | keys, "dataset")


def parse_dataset(section: Section) -> DatasetSettings:
    """Check the `dataset` section of a configuration, or raise `InputError` for its first fault."""
    if "kind" not in section:
        raise InputError(
            f"The YAML file of dataset={section.get('name')} must start from a built-in data set, "
            "as in `defaults: [file, _self_]`."
        )
    kind = choice("dataset.kind", section["kind"], _KINDS)
    if "path" in section and kind != "file":
        raise InputError(f"dataset={section.get('name')} has no dataset.path. Add dataset=file.")
    return validated(_KINDS[kind], section, "dataset")


def normalise_dataset(section: Section) -> Section:
    """Check the `dataset` section, and normalise it for saving and comparing."""
    settings = parse_dataset(section)
    if not isinstance(settings, RealSettings):
        return settings.model_dump()
    # Only the optional keys have defaults.
    saved = settings.model_dump(exclude_defaults=True)
    return {key: saved[key] for key in _SAVED_ORDER if key in saved}
