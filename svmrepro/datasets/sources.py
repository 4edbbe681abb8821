"""Where real data come from: a file of the user's, or scikit-learn."""

import codecs
import csv
from typing import Any

import numpy as np
import sklearn.datasets

from svmrepro import checks
from svmrepro.datasets.files import read_files
from svmrepro.datasets.files.grid import Column, Grid
from svmrepro.datasets.files.table import table_samples
from svmrepro.datasets.folds import PROTOCOL_KEYS, Real
from svmrepro.datasets.samples import Remarks, Samples
from svmrepro.errors import InputError

_TEXT_KEYS = ("path", "test_path", "encoding")
_NAME_KEYS = ("label", "sheet")
_LIST_KEYS = ("drop", "categorical")
_CHARACTER_KEYS = ("sep", "decimal")
# These values must reach `normalise` as they were typed.
VERBATIM_KEYS = (*_TEXT_KEYS, *_NAME_KEYS, *_LIST_KEYS, *_CHARACTER_KEYS)
_CHARACTERS = {"comma": ",", "point": ".", "semicolon": ";", "space": " ", "tab": "\t", "\\t": "\t"}


class Bundled(Real):
    """The small data sets that scikit-learn carries."""

    @classmethod
    def normalise(cls, settings: dict) -> dict:
        checks.mapping("dataset", settings, ("source", "drop", *PROTOCOL_KEYS))
        sources = ("breast_cancer", "wine", "digits")
        return {
            "source": checks.choice("dataset.source", settings["source"], sources),
            "drop": _names("drop", settings["drop"]),
            **cls.normalise_protocol(settings),
        }

    @staticmethod
    def read(settings: dict, remarks: Remarks) -> Samples:
        bunch = getattr(sklearn.datasets, f"load_{settings['source']}")()
        names = [*map(str, bunch.feature_names), "class"]
        cells = [*bunch.data.T, bunch.target_names[bunch.target]]
        columns = [
            Column.of(position, names[position], map(str, values.tolist()))
            for position, values in enumerate(cells)
        ]
        grid = Grid(settings["source"], columns, np.arange(len(bunch.target)) + 1, has_header=True)
        fixed: dict = {"label": None, "categorical": [], "missing": "impute", "decimal": "."}
        return table_samples(grid, None, settings | fixed, remarks)


class File(Real):
    """Delimited text, a workbook or LIBSVM format, with or without a test file."""

    read = staticmethod(read_files)

    @classmethod
    def normalise(cls, settings: dict) -> dict:
        checks.mapping("dataset", settings, (*VERBATIM_KEYS, "header", "missing", *PROTOCOL_KEYS))
        normal = {
            **{key: _text(key, settings[key]) for key in (*_TEXT_KEYS, *_CHARACTER_KEYS)},
            **{key: _name(key, settings[key]) for key in _NAME_KEYS},
            **{key: _names(key, settings[key]) for key in _LIST_KEYS},
            "header": _header(settings["header"]),
            "missing": checks.choice("dataset.missing", settings["missing"], ("impute", "drop")),
            **cls.normalise_protocol(settings),
        }
        for key in _CHARACTER_KEYS:
            normal[key] = _CHARACTERS.get(normal[key], normal[key])
        _check_format(normal)
        return normal


def _check_format(settings: dict) -> None:
    if settings["path"] is None:
        raise InputError("dataset.path is missing. Name your file: dataset.path=tumours.csv.")
    if (sep := settings["sep"]) is not None and (len(sep) != 1 or sep in '"\r\n'):
        raise InputError(f"dataset.sep must be one character, tab or space, but is {sep!r}.")
    if settings["decimal"] not in (None, ".", ","):
        raise InputError(f"dataset.decimal must be point or comma, but is {settings['decimal']!r}.")
    try:
        codecs.lookup(settings["encoding"] or "utf-8")
    except LookupError as error:
        raise InputError(
            f"Unknown dataset.encoding {settings['encoding']!r}. Give one such as utf-8 or cp1250."
        ) from error


def _text(key: str, value: Any) -> str | None:
    if value is None or value == "null":
        return None
    if not isinstance(value, str):
        raise InputError(f"dataset.{key} must be text, but is {value!r}. In YAML, quote it.")
    # Hydra's users are used to a second pair of quotes.
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = value[1:-1]
    if not value:
        raise InputError(f"dataset.{key} is empty. Give a value, or leave the key out.")
    return value


def _name(key: str, value: Any) -> str | None:
    """A name or a position, as text."""
    return _text(key, str(value) if type(value) is int else value)


def _names(key: str, value: Any) -> list[str]:
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):
        quote = '"' if '"' in value else "'"
        (entries,) = csv.reader([value[1:-1]], quotechar=quote, skipinitialspace=True)
        return [entry.strip() for entry in entries if entry.strip()]
    names = [_name(key, entry) for entry in (value if isinstance(value, list) else [value])]
    return [name for name in names if name is not None]


def _header(value: Any) -> bool | int | None:
    if value is None or isinstance(value, bool) or (type(value) is int and value > 0):
        return value
    raise InputError(
        f"dataset.header must be true, false or the header's row number from 1, but is {value!r}."
    )
