"""What `fit` and `predict` share: the model file, their keys, and the calling of a solver."""

import ctypes
import io
import math
import mmap
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import joblib
import sklearn
from rich.console import Console
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

from svmrepro.columns.metrics import Metric
from svmrepro.common.validation import Record, choice
from svmrepro.datasets.samples import Schema
from svmrepro.errors import InputError
from svmrepro.harness.progress import say

# The Pipeline's attribute that holds the fields of `About`, as plain data.
_ATTRIBUTE = "svmrepro_model_"
_FORMAT = 2
# A model's pickle names the Pipeline class near its start, and that attribute near its end.
# `is_model` searches this many bytes at each end.
_START_BYTES, _END_BYTES = 64, 2**28
_PICKLED_VERSION = re.compile(rb"_sklearn_version\x94?\x8c.(\d[\w.]*)", re.S)


class About(Record):
    """How the training file was read, and the run's metric with its positive class."""

    reading: Schema
    metric: str
    positive: Any = None


def is_model(path: Path) -> bool:
    """Whether this is a file of `svmrepro fit`, judged by its two ends."""
    with path.open("rb") as file:
        if b"sklearn.pipeline" not in file.read(_START_BYTES):
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.rfind(_ATTRIBUTE.encode(), max(0, len(content) - _END_BYTES)) >= 0


def dump_model(pipeline: Pipeline, about: About) -> bytes:
    setattr(pipeline, _ATTRIBUTE, {"format": _FORMAT} | about.model_dump())
    joblib.dump(pipeline, content := io.BytesIO())
    return content.getvalue()


def load_model(path: Path) -> tuple[Pipeline, About]:
    try:
        # Loading a pickle runs code, so a file that is plainly no model is not loaded at all.
        if (path.exists() and not path.is_file()) or not is_model(path):
            raise InputError(f"Cannot load {path}: it is not a model of svmrepro fit.")
        # scikit-learn warns for each object. If the version does matter, the error says so.
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            pipeline = joblib.load(path)
        fields = dict(getattr(pipeline, _ATTRIBUTE))
        if (version := fields.pop("format", 1)) > _FORMAT:
            raise InputError(f"{path} was saved by a later svmrepro. Upgrade svmrepro.")
        return pipeline, About(**(_from_format_1(fields, pipeline) if version == 1 else fields))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot load {path}: {error.strerror}.") from error
    except Exception as error:
        advice = version_advice(path)
        if isinstance(error, ImportError):
            advice = f" Install it, or give --config-dir the folder that holds it.{advice}"
        raise InputError(f"Cannot load {path}: {str(error) or 'it is damaged'}.{advice}") from error


def version_advice(path: Path) -> str:
    """Sentences to follow an error, if another version of scikit-learn saved the model."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = _PICKLED_VERSION.search(content)
        saved = found[1].decode() if found else sklearn.__version__
    return (
        f" The model was saved under scikit-learn {saved}, and this is {sklearn.__version__}. "
        "Install that version, or save the model again with `svmrepro fit`."
    ) * (saved != sklearn.__version__)


def _from_format_1(fields: dict[str, Any], pipeline: Pipeline) -> dict[str, Any]:
    """Convert the fields of format 1, whose words are stored only in the Pipeline's encoder."""
    schema = fields["schema"]
    coding = pipeline["features"].named_transformers_["words"] if schema["words"] else None
    known = [list(map(str, words)) for words in coding[-1].categories_] if coding else []
    words = dict(zip(schema["words"], known, strict=True))
    labels = sorted(schema["labels"])
    positive = (1 if 1 in labels else labels[-1]) if len(labels) == 2 else None
    return {"reading": schema | {"words": words}, "metric": fields["metric"], "positive": positive}


def score_text(metric: Metric, score: float, with_name: bool = True) -> str:
    """For example "accuracy 97.50%". `score` is as a scorer gives it."""
    text = "undefined" if math.isnan(score) else metric.text(100 * metric.point * score)
    return f"{metric.name} {text}" if with_name else text


def typed_keys(command: str, words: list[str], known: tuple[str, ...]) -> dict[str, str]:
    keys = {key: value for key, _, value in (word.partition("=") for word in words)}
    for key, value in keys.items():
        choice(f"key of {command}", key, known)
        if not value:
            raise InputError(f"{key} has no value. Write {key}=VALUE.")
    return keys


@contextmanager
def users_code(failure: str, advice: Callable[[], str] = str) -> Iterator[None]:
    """Send what a solver prints or warns to standard error, and turn its errors into one."""
    sys.stdout.flush()
    # Compiled code, such as LIBSVM's, writes to the descriptor and not to sys.stdout.
    stdout, standard_output = sys.stdout, os.dup(1)
    os.dup2(2, 1)
    try:
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{failure}: {str(error).rstrip('.')}.{advice()}") from error
    finally:
        stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(standard_output, 1)
        os.close(standard_output)
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        say(Console(stderr=True), f"Warning: {message}")
