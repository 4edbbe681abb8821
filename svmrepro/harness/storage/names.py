"""The names of a run's files, and the version of their format."""

from pathlib import Path

from svmrepro.errors import InputError

FORMAT_VERSION = 1
TABLE_RULES = 2
CONFIG, MANIFEST, STORE = "config.yaml", "manifest.json", "trials.sqlite"
TRIALS, POINTS, BOUNDARIES = "trials.csv", "points.csv", "boundaries.csv"
CONFUSIONS, PARTS, PREDICTIONS = "confusions.csv", "parts.csv", "predictions.csv"
# Every page, figure and LaTeX table of a report contains this text.
MARK = "Written by svmrepro report"


def refuse_newer_format(path: Path, version: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but this svmrepro reads version "
            f"{FORMAT_VERSION}. Upgrade svmrepro, or use another folder."
        )
