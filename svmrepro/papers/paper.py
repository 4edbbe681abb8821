"""A paper as its YAML file describes it. This module imports nothing heavy."""

import re

from pydantic import field_validator

from svmrepro.common.validation import Record
from svmrepro.errors import InputError

DEFAULT_PAPER = "upsvm"  # the one paper with a report of its own
SAVED_PAPER = "paper.json"


class Paper(Record):
    """The keys of paper/NAME.yaml, which docs/papers.md describes."""

    title: str
    authors: str | None = None
    data_source: str | None = None
    notes: list[str] = []  # noqa: RUF012 (pydantic copies a default)
    shared: str = ""
    sweeps: dict[str, str]

    @field_validator("sweeps")
    @classmethod
    def _check_names(cls, sweeps: dict[str, str]) -> dict[str, str]:
        if not sweeps:
            raise InputError("sweeps is empty. Give at least one.")
        for name in sweeps:
            if not re.fullmatch(r"\w[\w-]*", name):
                raise InputError(
                    f"The sweep {name!r} names a folder, so it may have only letters, digits, "
                    "_ and -."
                )
        if len({name.casefold() for name in sweeps}) < len(sweeps):
            raise InputError("Two sweeps differ only in case, and may get the same folder.")
        return sweeps


class SavedPaper(Paper):
    """The paper in its output folder. `overridden` names the keys that the user changed."""

    overridden: list[str] = []  # noqa: RUF012
