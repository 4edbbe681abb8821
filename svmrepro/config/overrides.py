"""The `key=value` words of a command line, prepared for Hydra."""

import itertools
import re
import time
from dataclasses import dataclass

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from svmrepro.columns.axes import AXES
from svmrepro.datasets.settings import VERBATIM_KEYS
from svmrepro.errors import InputError
from svmrepro.locations import GROUPS

MAX_JOBS = 1000
# These values are kept exactly as typed. Hydra's grammar rejects commas, brackets and accents in
# a path, and reads 2024_01 as 202401.
_TEXT_KEYS = ("output", "published", *(f"dataset.{key}" for key in VERBATIM_KEYS))
_LIST_KEYS = ("solver", "metric", *(axis.key for axis in AXES))
_MOST_VALUES_QUOTED = 20


@dataclass(frozen=True)
class Overrides:
    """The overrides of one job.

    Attributes
    ----------
    parsed : tuple of Override
        Those that Hydra applies.
    texts : dict
        Those whose values are taken as typed, by dotted key.
    """

    parsed: tuple[Override, ...]
    texts: dict[str, str]

    def given(self) -> set[str]:
        return {override.key_or_group for override in self.parsed} | set(self.texts)

    def for_hydra(self) -> list[str]:
        return [_for_hydra(override) for override in self.parsed]


def parse_overrides(words: list[str], multirun: bool = False) -> list[Overrides]:
    """The overrides of each job. `multirun` gives a job for each combination of swept values."""
    texts, alternatives = {}, []
    for word in words:
        key, equals, value = word.partition("=")
        # For generated data, this key holds a distribution and not a label.
        is_label = key.lstrip("+") == "dataset.positive" and not value.startswith(("[", "{", "${"))
        if equals and (is_label or key.lstrip("+") in _TEXT_KEYS):
            texts[key.lstrip("+")] = value
        else:
            alternatives.append(_alternatives(word, multirun))
    if "output" in texts:
        texts["output"] = _with_current_time(texts["output"])
    combinations = list(itertools.islice(itertools.product(*alternatives), MAX_JOBS + 1))
    if len(combinations) > MAX_JOBS:
        raise InputError(f"--multirun is limited to {MAX_JOBS} jobs. Sweep fewer values.")
    return [Overrides(combination, texts) for combination in combinations]


def _with_current_time(output: str) -> str:
    """Fill in Hydra's `${now:FORMAT}`, once for all jobs. Its other resolvers are refused."""
    output = re.sub(r"\$\{now:([^${}]*)\}", lambda found: time.strftime(found[1]), output)
    if resolver := re.search(r"\$\{[\w.]+:[^}]*\}?", output):
        raise InputError(
            f"output cannot resolve {resolver[0]} on the command line, where only "
            "${now:FORMAT} is filled in. Set output in a preset, or type the folder's name."
        )
    return output


def _alternatives(word: str, multirun: bool) -> list[Override]:
    override = _parse(word)
    if override.key_or_group.partition(".")[0].partition("/")[0] == "hydra":
        raise InputError(f"{word} has no effect here. Use output= to choose the folder.")
    if not override.is_sweep_override():
        return [override]
    key = word.partition("=")[0]
    try:
        swept = list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    except HydraException as error:
        raise InputError(f"Cannot sweep {word}. List the values one by one.") from error
    if not swept:
        raise InputError(f"{word} gives no values.")
    if not multirun:
        advice = (
            "Use `svmrepro run --multirun` for separate sweeps. A list goes in square brackets."
        )
        if (key in _LIST_KEYS or key.startswith("grid.")) and len(swept) <= _MOST_VALUES_QUOTED:
            advice = (
                f"Write {key}=[{','.join(swept)}] for a list in one sweep, "
                "or use `svmrepro run --multirun` for a separate sweep of each value."
            )
        raise InputError(f"{word} gives several values. {advice}")
    return [_parse(f"{key}={value}") for value in swept]


def _parse(word: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([word])[0]
    except HydraException as error:
        raise InputError(
            f"Cannot read {word!r}. Write key=value, and a list as key=[a,b] with no spaces."
        ) from error


def _for_hydra(override: Override) -> str:
    """Let Hydra set any value, so that a solver's YAML need not list every parameter.

    Unknown keys are refused afterwards, with or without a plus sign.
    """
    line = str(override.input_line)
    if override.is_delete() or override.key_or_group == "solver":
        return line
    return ("" if override.key_or_group in GROUPS else "++") + line.lstrip("+")
