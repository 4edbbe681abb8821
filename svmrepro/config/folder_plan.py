"""What one command trains: a folder of named sweeps."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from svmrepro.harness.settings import Job, Placement
from svmrepro.papers.paper import SavedPaper


class Kind(Enum):
    """The kinds of output folder, each with its own report. Messages show the value."""

    SWEEP = "the run of a single data set"
    STUDY = "a study of many data sets"
    PAPER = "the reproduction of a paper"
    UPSVM = "the reproduction of the UPSVM paper"

    def folder_of(self, name: str, folder: Path) -> Path:
        """A single sweep has the whole folder, and each of several has a sub-folder."""
        return folder if self is Kind.SWEEP else folder / name


@dataclass(frozen=True)
class FolderPlan:
    """The jobs that write `output`, by their sweeps' names. Only `Kind.PAPER` has a `paper`."""

    kind: Kind
    output: Path
    jobs: dict[str, Job]
    paper: SavedPaper | None = None

    @property
    def placement(self) -> Placement:
        return next(iter(self.jobs.values())).placement
