"""What a sweep trains, and where. This imports nothing heavy, so that a bad key is refused fast."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    StrictBool,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)

from svmrepro.columns.metrics import ERRORS, Metric, is_free_name
from svmrepro.common.validation import (
    Count,
    Number,
    OneOrMore,
    Positive,
    Record,
    Unchecked,
    WholeNumber,
    at_least,
    check_keys,
    choice,
)
from svmrepro.errors import InputError
from svmrepro.harness.recipes import OBJECT

FILE_KEYS = ("path", "test_path")  # of `dataset`
_WIDTHS = ("sigma2", "gamma")
# The keys that each kernel has besides its name.
KERNEL_KEYS = {"linear": (), "rbf": _WIDTHS, "poly": (*_WIDTHS, "degree", "coef0")}


def _allow_infinity(value: Any, check_finite: Callable[[Any], float]) -> float:
    # YAML spells infinity .inf, and the command line spells it inf.
    return math.inf if value in (math.inf, "inf") else check_finite(value)


def _check_share(share: float) -> float:
    if share > 1:
        raise ValueError("must be a share of the training rows, of at most 1")
    return share


_Penalty = Annotated[Positive, WrapValidator(_allow_infinity)]
_Share = Annotated[Positive, AfterValidator(_check_share)]
_SORTED_WITHOUT_DUPLICATES = AfterValidator(lambda values: sorted(set(values)))


def _is_scorer(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and OBJECT in value)


class KernelConfig(Record):
    """The sweep's kernel. With neither `sigma2` nor `gamma`, γ follows the scale rule."""

    name: str
    sigma2: Annotated[OneOrMore[Positive], _SORTED_WITHOUT_DUPLICATES] | None = None
    gamma: Annotated[OneOrMore[Positive], _SORTED_WITHOUT_DUPLICATES] | None = None
    degree: Count | None = None
    coef0: Number | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys_of_this_kernel(cls, kernel: Any) -> Any:
        if isinstance(kernel, dict):
            keys = KERNEL_KEYS[choice("kernel.name", kernel.get("name"), KERNEL_KEYS)]
            for width in _WIDTHS:
                if width in kernel and not keys:
                    raise InputError(f"The linear kernel has no kernel.{width}. Add kernel=rbf.")
            check_keys(kernel, ("name", *keys))
            if kernel.get("gamma") in (None, "scale"):
                kernel = {key: value for key, value in kernel.items() if key != "gamma"}
            elif kernel.get("sigma2") is not None:
                raise InputError(
                    "kernel.sigma2 and kernel.gamma both give the kernel's width, since "
                    "gamma = 1 / (2 sigma2). Give only one of them."
                )
            for key in keys:
                if key not in _WIDTHS and kernel.get(key) is None:
                    raise InputError(f"kernel.{key} is missing.")
        return kernel

    @property
    def widths(self) -> list[float] | None:
        """The values of whichever of `gamma` and `sigma2` was given."""
        return self.gamma or self.sigma2


class SweepConfig(Record):
    """Everything that decides a sweep's results. It is saved as config.yaml.

    `dataset` is the section that `svmrepro.datasets` checks and loads. `solver` holds a recipe
    (see recipes.py) under each solver's name, and `grid` the values of its swept parameters.
    """

    experiment: str | None
    dataset: dict[str, Any]
    kernel: KernelConfig
    solver: dict[str, dict[str, Any]]
    C: Annotated[OneOrMore[_Penalty], _SORTED_WITHOUT_DUPLICATES]
    repeats: Count
    seed: Annotated[int, at_least(0)]
    class_weight: dict[Any, Positive] | Literal["balanced"] | None
    grid: dict[str, dict[str, OneOrMore[Any]]] = {}  # noqa: RUF012 (pydantic copies a default)
    metric: Any = None  # a name, a list of names, or scorers by their columns
    control: str | None = None
    raw: OneOrMore[str] | None = None  # the solvers that take the rows as they were read
    tune: Annotated[int, at_least(2)] | None = None
    tune_ties: Literal["first"] | None = None  # how `tune` settles equal scores, if not as usual
    train_size: Annotated[OneOrMore[_Share], _SORTED_WITHOUT_DUPLICATES] | None = None

    @field_validator("grid", mode="before")
    @classmethod
    def _check_grid(cls, grid: Any) -> Any:
        if grid is None:
            return {}
        if not (isinstance(grid, dict) and all(isinstance(one, dict) for one in grid.values())):
            raise ValueError("must be written as grid.SOLVER.PARAMETER=[...]")
        return grid

    @field_validator("grid")
    @classmethod
    def _read_none(cls, grid: dict[str, dict[str, list]]) -> dict[str, dict[str, list]]:
        # YAML spells it null, but scikit-learn's users type None.
        return {
            solver: {key: [None if v == "None" else v for v in axes[key]] for key in axes}
            for solver, axes in grid.items()
        }

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, metric: Any) -> Any:
        if isinstance(metric, dict) and OBJECT in metric:
            metric = {"score": metric}
        if isinstance(metric, list) and metric and all(isinstance(one, str) for one in metric):
            names = list(dict.fromkeys(ERRORS.get(name, name) for name in metric))
            return names if len(names) > 1 else names[0]
        if metric is None or isinstance(metric, str):
            return ERRORS.get(str(metric), metric)
        if not (isinstance(metric, dict) and metric and all(map(_is_scorer, metric.values()))):
            raise ValueError("must be a name, a list of names, or a dict of names and scorers")
        for place, name in enumerate(metric):
            if not is_free_name(name) or (place and name == "score"):
                raise InputError(f"metric: {name!r} cannot head a column of the tables. Rename it.")
        return {name: ERRORS.get(str(scorer), scorer) for name, scorer in metric.items()}

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that the key names. Without it, the task chooses one."""
        if isinstance(self.metric, dict):
            return [Metric(c, None if c == one else one) for c, one in self.metric.items()]
        return list(
            map(Metric, [self.metric] if isinstance(self.metric, str) else self.metric or [])
        )

    @property
    def smallest_share(self) -> float:
        return min(self.train_size or [1])

    @property
    def data_files(self) -> list[Path]:
        # Unlike Path.expanduser, this does not raise for the home folder of an unknown user.
        paths = filter(None, map(self.dataset.get, FILE_KEYS))
        return [Path(os.path.expanduser(path)) for path in paths]  # noqa: PTH111

    @property
    def has_test_file(self) -> bool:
        """Whether every repeat has the same rows, so that only a solver's seed can vary."""
        return self.dataset.get("test_path") is not None

    @field_validator("dataset")
    @classmethod
    def _check_dataset(cls, dataset: Unchecked) -> Unchecked:
        if not all(isinstance(dataset.get(key), str) for key in ("name", "kind")):
            raise ValueError("must have a name and a kind")
        return dataset

    @field_validator("class_weight", mode="before")
    @classmethod
    def _check_class_weight(cls, value: Any) -> Any:
        if value not in (None, "balanced") and not (isinstance(value, dict) and value):
            raise ValueError("must be null, balanced or weights by label such as {1:2,-1:1}")
        return value

    def kernel_of(self, solver: str) -> Any:
        """The solver's own `kernel` field, or else the name of the sweep's kernel."""
        return self.solver[solver].get("kernel", self.kernel.name)

    def plain(self) -> dict[str, Any]:
        """The data of config.yaml, whose hash names the default output folder.

        A key that was never given is left out, so that adding an optional key renames no folder.
        """
        optional = (
            key for key, field in type(self).model_fields.items() if not field.is_required()
        )
        unused = {key for key in optional if not getattr(self, key)}
        return self.model_dump(exclude_unset=True, exclude=unused)


class PaperLink(Record):
    """The paper's preset that a sweep started from, and why it is not compared with the paper.

    `source` names a file of published figures, and `figures` holds its rows as text.
    """

    preset: str | None
    left_out: str | None
    source: str | None = None
    figures: list[dict[str, str]] | None = None


class Placement(Record):
    """Where trials run, and for how many seconds each may.

    `config_dir` is the user's folder, whose modules a cluster must be sent.
    """

    n_jobs: WholeNumber
    backend: Literal["local", "dask"]
    scheduler: str | None
    timeout: Positive | None = None
    config_dir: Path | None = None

    @field_validator("n_jobs")
    @classmethod
    def _check_n_jobs(cls, n_jobs: int) -> int:
        if n_jobs == 0:
            raise InputError(
                "n_jobs must not be 0. Give a number of workers, or -1 for one on each core."
            )
        return n_jobs

    @field_validator("scheduler", mode="before")
    @classmethod
    def _check_address(cls, address: Any) -> Any:
        if address is not None and not re.fullmatch(r"(\w+://)?[^/\s]+:\d+", str(address)):
            raise ValueError("must be like tcp://host:8786")
        return address


class OutputOptions(Record):
    """The folder that the user chose, whether its trials are reused, and any published figures."""

    output: Path | None
    resume: StrictBool
    published: Path | None = None

    @field_validator("output", "published", mode="before")
    @classmethod
    def _read_path(cls, path: Any, field: ValidationInfo) -> Path | None:
        if path == "":
            kind = "folder" if field.field_name == "output" else "file"
            raise InputError(f"{field.field_name} is empty. Name a {kind}, or leave the key out.")
        return None if path in (None, "null") else Path(str(path)).expanduser()

    @property
    def resumes(self) -> bool:
        return self.resume and self.output is not None and os.path.isdir(self.output)  # noqa: PTH112


@dataclass(frozen=True)
class Job:
    """A checked sweep. `output`, `resume` and `placement` never change a result.

    A paper's sweep saves `dataset_to_save` in place of its `dataset`. It has the file names that
    the paper gives, so that the output does not reveal the user's paths.
    """

    config: SweepConfig
    paper: PaperLink
    output: Path
    resume: bool
    placement: Placement
    dataset_to_save: dict[str, Any] | None = None
