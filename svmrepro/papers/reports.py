"""The reports that the commands write."""

# TEMPORARY
from svmrepro.report import (
    check_report_folder,
    report_reproduction,
    report_run,
    reproduction_tables,
    run_tables,
)

__all__ = [
    "check_report_folder",
    "report_reproduction",
    "report_run",
    "reproduction_tables",
    "run_tables",
]
