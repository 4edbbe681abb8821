"""What `verify` expects of the paper's tables in a folder whose manifest lists no files.

Those tables compare only the solver named smo with the paper, and judge every claim on it.
"""

from pathlib import Path

import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.common.files import read_csv
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.papers.upsvm import claims, reproduction
from svmrepro.papers.upsvm.comparison import analyse_with_paper
from svmrepro.papers.upsvm.speed import SPEED_CLAIMS

_COLUMNS = ["id", "claim", "measured", "verdict"]
_UNCHECKED = (
    "The claims of speed in claims.csv follow an earlier rule, and are not checked. "
    "`svmrepro report` judges them again."
)


def analyse_as_saved(run: SavedRun) -> Analysis:
    return analyse_with_paper(run, "smo" if run.manifest.files is None else None)


def wrote_claims(folder: Path) -> bool:
    try:
        return list(read_csv(folder / reproduction.CLAIMS)) == _COLUMNS
    except (OSError, ValueError):
        return False


def tables_as_saved(
    runs: dict[str, SavedRun], folder: Path
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    analyses = {name: analyse_with_paper(run, "smo") for name, run in runs.items()}
    tables = reproduction.csv_tables(analyses)
    del tables[reproduction.TIME_RATIOS]
    tables["table3.csv"] = reproduction.variance_frame(analyses["circles"])
    saved = read_csv(folder / reproduction.CLAIMS, _COLUMNS)
    unchecked = {row[0]: row for row in saved.itertuples(index=False) if row[0] in SPEED_CLAIMS}
    rows = [
        unchecked.get(claim.name) or (claim.name, claim.statement, *claim.judge(analyses, "smo"))
        for claim in claims.CLAIMS
    ]
    return tables | {reproduction.CLAIMS: pd.DataFrame(rows, columns=_COLUMNS)}, [_UNCHECKED]
