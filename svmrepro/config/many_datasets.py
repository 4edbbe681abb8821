"""Turns a list of data sets, or a folder of files, into one request for each data set."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from svmrepro.config.overrides import Overrides, parse_overrides
from svmrepro.config.validate import Request, read_sweep_config
from svmrepro.errors import InputError
from svmrepro.harness.settings import FILE_KEYS, SweepConfig
from svmrepro.harness.storage.names import MANIFEST, STORE

_TEST_SUFFIXES = (".t", ".test")
# Files that people keep beside their data. Excel names its lock files with `~$`.
_OTHER_PREFIXES = (
    ".",
    "~$",
    "readme",
    "license",
    "licence",
    "copyright",
    "thumbs.db",
    "desktop.ini",
    STORE,
)
_OTHER_SUFFIXES = (".md", ".names", ".pdf", ".py", ".ipynb", ".yaml")


def check_names(names: list[str]) -> None:
    """Each data set's name must serve as its sub-folder's, on any file system."""
    for name, times in Counter(name.casefold() for name in names).items():
        if times > 1:
            raise InputError(f"dataset names {name} twice. Give each data set a name of its own.")
        if name in ("", "..") or Path(name).name != name:
            raise InputError(f"A data set cannot be called {name!r}: it is not a folder name.")


def for_each_listed_dataset(overrides: Overrides) -> list[Overrides] | None:
    """One set of overrides for each entry of `dataset=[...]`, or None if that is not a list."""
    chosen = [override for override in overrides.parsed if override.key_or_group == "dataset"]
    if not chosen or not isinstance(names := chosen[-1].value(), list):
        return None
    if not names:
        raise InputError("dataset is an empty list. Give at least one data set.")
    others = tuple(override for override in overrides.parsed if override not in chosen)
    singles = (parse_overrides([f"dataset={name}"])[0].parsed for name in names)
    return [replace(overrides, parsed=(*single, *others)) for single in singles]


def for_each_file(request: Request) -> list[Request] | None:
    """A request for each data file, named after it, if `dataset.path` is a folder."""
    section = request.config.dataset
    # Unlike Path.expanduser, this does not raise for the home folder of an unknown user.
    folder = os.path.expanduser(section.get("path", ""))  # noqa: PTH111
    if not os.path.isdir(folder):  # noqa: PTH112 (nor does this raise for a name that is too long)
        return None
    if section["test_path"]:
        raise InputError(
            f"dataset.path={folder} is a folder, so dataset.test_path cannot name one test file. "
            "Put each test file beside its data set, with .t or .test at the end of its name."
        )
    test_files = _data_files(Path(folder), request.options.published)
    stems = Counter(_stem(path).casefold() for path in test_files)
    requests = []
    for path, test_path in test_files.items():
        name = _stem(path) if stems[_stem(path).casefold()] == 1 else path.name
        files = {"name": name, "path": str(path), "test_path": test_path and str(test_path)}
        config = read_sweep_config(request.config.plain() | {"dataset": section | files})
        requests.append(request._replace(config=config))
    return requests


def with_moved_files(words: list[str], saved: SweepConfig) -> list[str]:
    """The overrides that verify one data set of a study whose files moved to `dataset.path`."""
    own = []
    for word in words:
        key, _, value = word.partition("=")
        if not key.startswith("dataset."):
            own.append(word)
        elif key != "dataset.path" or not (moved := Path(value).expanduser()).is_dir():
            raise InputError("For many data sets, give dataset.path the folder of all their files.")
        else:
            paths = {key: saved.dataset.get(key) for key in FILE_KEYS}
            own += [f"dataset.{k}={moved / Path(old).name}" for k, old in paths.items() if old]
    return own


def _data_files(folder: Path, published: Path | None) -> dict[Path, Path | None]:
    """Each data file with its test file, as a9a has a9a.t and adult.data has adult.test."""
    from svmrepro.harness.storage.own_files import own_files  # slow to import

    # The folder may also be the output of this run or another.
    written = own_files(folder)
    no_data = {*written, *([MANIFEST] if written else [])}
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file()
        and path.name not in no_data
        and not (published and published.resolve() == path.resolve())
        and not path.name.lower().startswith(_OTHER_PREFIXES)
        and path.suffix.lower() not in _OTHER_SUFFIXES
    ]
    tests = {_stem(path): path for path in paths if _unpacked(path).suffix in _TEST_SUFFIXES}
    files = {
        path: tests.get(_unpacked(path).name) or tests.get(_stem(path))
        for path in paths
        if path not in tests.values()
    }
    files |= {path: None for path in tests.values() if path not in files.values()}
    if not files:
        raise InputError(f"dataset.path={folder} is a folder that holds no data file.")
    return files


def _stem(path: Path) -> str:
    """The name without the suffixes of its format and its compression."""
    return _unpacked(path).stem


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix in (".gz", ".bz2", ".xz", ".zip") else path
