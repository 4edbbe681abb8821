"""From a paper's YAML file and a command line to the jobs of `svmrepro reproduce`."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import yaml

from svmrepro.common.text import listing
from svmrepro.common.validation import choice, validated
from svmrepro.config import PLACEMENT_KEYS, sweep_jobs
from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.config.overrides import parse_overrides
from svmrepro.errors import InputError
from svmrepro.harness.settings import FILE_KEYS, Job, Placement, SweepConfig
from svmrepro.locations import CONF_DIR, group_options
from svmrepro.papers.paper import DEFAULT_PAPER, Paper, SavedPaper

_RUNNING_KEYS = ("output", "resume", *PLACEMENT_KEYS)
_RESULTS = Path("results")


def plan_reproduction(
    words: list[str],
    config_dir: Path | None = None,
    on_placement: Callable[[Placement], object] | None = None,
) -> FolderPlan:
    typed = _by_key(words)
    name, data = _take(typed, "paper", DEFAULT_PAPER), _take(typed, "data", "")
    if "experiment" in typed:
        raise InputError("reproduce runs every preset. For one, use `svmrepro run experiment=...`.")
    if "published" in typed:
        raise InputError("A paper has its own figures. Use `svmrepro run published=...`.")
    output = parse_overrides(list(typed.values()))[0].texts.get("output", "null")
    path = _paper_file(name, config_dir)
    paper, sweeps = _read_paper(path)

    # Workers start early only for the default paper, which cannot fail on a missing data file.
    start = on_placement if name == DEFAULT_PAPER else None
    jobs: dict[str, Job] = {}
    for sweep, all_words in _with_typed(sweeps, typed).items():
        try:
            (jobs[sweep],) = sweep_jobs(all_words, config_dir, False, None if jobs else start)
        except InputError as error:
            if name == DEFAULT_PAPER:
                raise
            raise InputError(f"In the sweep {sweep} of {path}: {error}") from error
    parent = _RESULTS if name == DEFAULT_PAPER else _RESULTS / name
    parent = parent if output == "null" else next(iter(jobs.values())).output
    configs = {sweep: job.config for sweep, job in jobs.items()}
    files = _data_files(configs, data, paper)
    for sweep, config in configs.items():
        jobs[sweep] = replace(
            jobs[sweep],
            config=config.model_copy(update={"dataset": config.dataset | files[sweep]}),
            output=parent / sweep,
            dataset_to_save=config.dataset,
        )
    if name == DEFAULT_PAPER:
        return FolderPlan(Kind.UPSVM, parent, jobs)

    from svmrepro.config.published import with_published

    judged = with_published(list(jobs.values()), path.with_suffix(".csv"))
    overridden = [key for key in typed if key not in ("repeats", "seed", *_RUNNING_KEYS)]
    saved = SavedPaper(**paper.model_dump(), overridden=overridden)
    return FolderPlan(Kind.PAPER, parent, dict(zip(jobs, judged, strict=True)), saved)


def with_data_files(
    words: list[str], configs: dict[str, SweepConfig], paper: Paper | None
) -> dict[str, list[str]]:
    """The overrides that verify each sweep of a paper. `data=FOLDER` becomes the files' paths."""
    typed = _by_key(words)
    data = _take(typed, "data", "")
    files = _data_files(configs, data, paper) if paper or data else {}
    return {
        name: [
            *(f"dataset.{key}={path}" for key, path in files.get(name, {}).items()),
            *typed.values(),
        ]
        for name in configs
    }


def _by_key(words: Iterable[str]) -> dict[str, str]:
    """Each word by its key. A later word replaces an earlier one."""
    return {word.partition("=")[0].lstrip("+"): word for word in words}


def _take(typed: dict[str, str], key: str, default: str) -> str:
    if key not in typed:
        return default
    if not (value := typed.pop(key).partition("=")[2]):
        raise InputError(f"{key} is empty. Write {key}=VALUE, or leave the key out.")
    return value


def _paper_file(name: str, config_dir: Path | None) -> Path:
    if config_dir and not config_dir.is_dir():
        raise InputError(f"--config-dir {config_dir} is not a folder.")
    choice("paper", name, group_options("paper", config_dir))
    paths = [folder / "paper" / f"{name}.yaml" for folder in (CONF_DIR, config_dir) if folder]
    first, *others = (path for path in paths if path.exists())
    if others:
        raise InputError(f"{others[0]} has the name of a built-in paper. Rename it.")
    return first


def _read_paper(path: Path) -> tuple[Paper, dict[str, dict[str, str]]]:
    """The paper, and the words of each sweep by their keys."""
    try:
        # This loader leaves every value as text, also a sweep named 2019 or no.
        paper = validated(Paper, yaml.load(path.read_bytes(), yaml.BaseLoader))
        shared = shlex.split(paper.shared)
        sweeps = {name: _by_key(shared + shlex.split(text)) for name, text in paper.sweeps.items()}
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(
            f"Cannot read {path}: {' '.join(str(error).split()).rstrip('.')}. A paper has a title, "
            "and under sweeps a line such as `wine: dataset=wine C=[1,10]` for each."
        ) from error
    for name, keys in sweeps.items():
        if misplaced := [key for key in keys if key in ("published", *_RUNNING_KEYS)]:
            raise InputError(f"The sweep {name} of {path} may not set {listing(misplaced)}.")
    return paper, sweeps


def _with_typed(sweeps: dict[str, dict[str, str]], typed: dict[str, str]) -> dict[str, list[str]]:
    """Add the user's overrides to each sweep. A solver's fields go only to sweeps that use it."""
    merged = {name: keys | typed for name, keys in sweeps.items()}
    listed = {
        name: set(re.findall(r"[\w-]+", keys.get("solver", "").partition("=")[2]))
        for name, keys in merged.items()
    }
    everywhere = set().union(*listed.values())
    words = {}
    for name, keys in merged.items():
        absent = tuple(f"solver.{solver}." for solver in everywhere - (listed[name] or everywhere))
        words[name] = [word for key, word in keys.items() if not key.startswith(absent)]
    return words


def _data_files(
    configs: dict[str, SweepConfig], data: str, paper: Paper | None
) -> dict[str, dict[str, str]]:
    """Where each sweep's files are, by their keys in `dataset`. Refuses any that is missing."""
    names = {
        sweep: {key: config.dataset[key] for key in FILE_KEYS if config.dataset.get(key)}
        for sweep, config in configs.items()
    }
    # Unlike their counterparts in pathlib, these functions never raise.
    home, exists = os.path.expanduser, os.path.exists
    paths = {n: str(Path(home(data), home(n))) for files in names.values() for n in files.values()}
    if data and not paths:
        raise InputError("This paper reads no data files, so it takes no data=.")
    if missing := [name for name, path in paths.items() if not exists(path)]:
        source = paper and paper.data_source
        raise InputError(
            f"{listing(missing, 20)} {'is' if len(missing) == 1 else 'are'} not in "
            f"{data or 'the current folder'}. Give data=FOLDER, a folder with the paper's files."
            + (f" They are published at {source}" if source else "")
        )
    return {sweep: {key: paths[n] for key, n in files.items()} for sweep, files in names.items()}
