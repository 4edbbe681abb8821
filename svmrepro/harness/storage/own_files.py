"""Writes into an output folder, and replaces or deletes only files that its manifest lists."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from svmrepro.common.files import as_bytes, write_file
from svmrepro.common.hashing import checksum, digest
from svmrepro.common.validation import Unchecked, validated
from svmrepro.errors import InputError
from svmrepro.harness.storage import unlisted_files
from svmrepro.harness.storage.manifest import FileList, Manifest
from svmrepro.harness.storage.names import (
    CONFIG,
    CONFUSIONS,
    FORMAT_VERSION,
    MANIFEST,
    PARTS,
    POINTS,
    PREDICTIONS,
    TABLE_RULES,
    refuse_newer_format,
)

if TYPE_CHECKING:
    import pandas as pd

# The first lines of the tables that unlisted_files.py does not know.
_LATER_HEADERS = {
    CONFUSIONS: rb"solver,C,sigma2,.*label,predicted,count",
    PARTS: rb"solver,C,sigma2,.*part,",
    PREDICTIONS: rb"solver,repeat,row,label,prediction",
    "comparison.csv": rb".*paper,ours,low,high,verdict,draws",
}


def write_files(
    folder: Path,
    contents: Mapping[str, bytes | str | pd.DataFrame],
    replaces: Collection[str] = (),
    manifest: Manifest | None = None,
) -> None:
    """Write files into `folder` and list them in its manifest, or refuse before writing any.

    Parameters
    ----------
    contents : mapping
        Each file's content, by its path in the folder.
    replaces : collection of str
        Other files that an earlier run may have left, and that would contradict `contents`. Those
        that are ours are deleted. A file is never deleted only because the manifest lists it.
    manifest : Manifest, optional
        The folder's new manifest. By default only the list of files changes.
    """
    own = check_replaceable(folder, contents)
    encoded = {name: as_bytes(content) for name, content in contents.items()}
    new = {name: checksum(content) for name, content in encoded.items()}
    saved = _saved_manifest(folder) or {
        "format_version": FORMAT_VERSION,
        "versions": {"svmrepro": metadata.version("svmrepro")},
    }
    stale = own.keys() & replaces - new.keys()
    fields = _facts(manifest.model_dump() if manifest else saved) | {
        "table_rules": TABLE_RULES,
        **({"reported": saved["reported"]} if saved.get("reported") else {}),
        "files": {name: found for name, found in sorted((own | new).items()) if name not in stale},
    }
    if changed := [name for name in new if new[name] != own.get(name)]:
        _write_manifest(folder, saved | {"files": own, "pending_files": new})
    for name in changed:
        write_file(folder / name, encoded[name])
    for name in stale:
        (folder / name).unlink()
    if changed or digest(fields) != digest(saved):
        _write_manifest(folder, fields)


def is_reported(folder: Path, code: str) -> bool:
    """Whether no file or fact has changed since `mark_reported` was called with the same `code`."""
    fields = _saved_manifest(folder) or {}
    return fields.get("reported") == _state(folder, fields, code)


def mark_reported(folder: Path, code: str, **facts: str) -> None:
    """The `facts` go into the manifest too, for `reported_fact`."""
    fields = (_saved_manifest(folder) or {}) | facts
    _write_manifest(folder, fields | {"reported": _state(folder, fields, code)})


def reported_fact(folder: Path, name: str) -> str:
    return str((_saved_manifest(folder) or {}).get(name))


def _state(folder: Path, fields: Unchecked, code: str) -> str:
    return digest([_facts(fields), own_files(folder), code])[:16]


def _facts(fields: Unchecked) -> Unchecked:
    return {k: v for k, v in fields.items() if k not in ("files", "pending_files", "reported")}


def check_replaceable(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Refuse if writing any of `names` would overwrite a user's file. Returns `own_files`."""
    own = own_files(folder)
    replaceable = {*own, MANIFEST} if _saved_manifest(folder) else own.keys()
    for name in (*names, MANIFEST):
        path = folder / name
        if _exists(path) and name not in replaceable:
            raise _not_ours(path)
        if _exists(path.parent) and not path.parent.is_dir():
            raise _not_ours(path.parent)
    return own


def refuse_own_inputs(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse a run whose input is a file that an earlier run wrote into the same folder."""
    for name, path in itertools.product(own_files(folder), inputs):
        # The loader explains an input that cannot be opened.
        with suppress(OSError):
            if path.samefile(folder / name):
                raise InputError(
                    f"{path} is an input of this run, and also an output of the run in {folder}, "
                    "so it would be overwritten. Copy it elsewhere, or choose another output."
                )


def own_files(folder: Path) -> dict[str, str]:
    """The present checksum of each file that we wrote and that the user has not replaced since."""
    saved = _saved_manifest(folder)
    try:
        if not saved or saved.get("files") is None:
            found = unlisted_files.recognised_files(folder, saved)
            return {name: checksum(content) for name, content in found.items()}
        own = {}
        for name, written in (*saved["files"].items(), *saved.get("pending_files", {}).items()):
            # The manifest may be a stranger's, so a name that leaves the folder is ignored.
            if Path(name).anchor or ".." in Path(name).parts or not (folder / name).is_file():
                continue
            content = (folder / name).read_bytes()
            if checksum(content) == written or _is_edited_output(name, content):
                own[name] = checksum(content)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return own


def _is_edited_output(name: str, content: bytes) -> bool:
    """Whether this is one of our tables or pages after an edit. `report` may replace those.

    points.csv and config.yaml never count, since the user may have made them.
    """
    if name in _LATER_HEADERS and re.match(_LATER_HEADERS[name], content):
        return True
    # Without its further axes, a table begins as unlisted_files.py expects.
    no_grid = re.sub(rb"(,param_[^,\n]*|,train_size)+", b"", content, count=1)
    forms = no_grid, no_grid.replace(b"sigma2,gamma,", b"sigma2,", 1)
    return name not in (POINTS, CONFIG) and any(
        unlisted_files.is_recognised(name, f) for f in forms
    )


def _saved_manifest(folder: Path) -> Unchecked | None:
    """The manifest as plain data, if there is one of ours.

    Only its list of files is checked, so that running the sweep again repairs the rest.
    """
    path = folder / MANIFEST
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(saved, dict):
        return None
    refuse_newer_format(path, saved.get("format_version"))
    if "svmrepro" not in str(saved.get("versions")):
        return None
    try:
        validated(FileList, saved)
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error} Restore it, or move it away.") from error
    return saved


def _write_manifest(folder: Path, fields: Unchecked) -> None:
    write_file(folder / MANIFEST, json.dumps(fields, indent=2, ensure_ascii=False) + "\n")


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} is not from a run of svmrepro, or was changed since, and would be overwritten. "
        "Move it away, or choose another output."
    )
