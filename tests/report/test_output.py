"""What a report writes, and what it leaves alone."""

import pandas as pd
import pytest

from svmrepro.common.files import read_csv
from svmrepro.errors import InputError
from svmrepro.report import check_report_folder, report_run, run_tables
from svmrepro.report.output import RUN_FILES
from tests.report.builders import cell, contents, saved

RUN = saved([cell(), cell("upsvm")], "circles")
NO_FIGURES = saved([cell(status="failed")])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    report_run(RUN, folder)
    return contents(folder)


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def test_the_exported_tables_are_the_written_ones(written, tmp_path):
    fill(tmp_path, written)
    frames = run_tables(RUN)
    assert set(frames) == {name for name in written if name.endswith(".csv")}
    for name, frame in frames.items():
        assert frame.to_csv(index=False, lineterminator="\n").encode() == written[name]
    pd.testing.assert_frame_equal(read_csv(tmp_path / "summary.csv"), frames["summary.csv"])


def test_each_file_is_known_as_ours_without_the_others(written, tmp_path):
    assert set(written) <= set(RUN_FILES)
    for number, (name, content) in enumerate(written.items()):
        folder = tmp_path / str(number)
        folder.mkdir()
        fill(folder, {name: content})
        report_run(NO_FIGURES, folder)
        assert set(contents(folder)) == {"report.html", "report.md", "summary.csv"}


@pytest.mark.parametrize(
    "name", ["report.md", "report.html", "summary.csv", "best.csv", "figures/time.pdf", "figures"]
)
def test_a_file_of_the_users_stops_the_report_before_anything_is_written(name, tmp_path):
    fill(tmp_path, {name: b"mine"})
    for attempt in (lambda: check_report_folder(tmp_path), lambda: report_run(RUN, tmp_path)):
        with pytest.raises(InputError, match=f"{name} is not from a report"):
            attempt()
    assert contents(tmp_path) == {name: b"mine"}


def test_the_top_of_a_reproduction_has_names_of_its_own(tmp_path):
    fill(tmp_path, {"table2.tex": b"mine"})
    check_report_folder(tmp_path)
    with pytest.raises(InputError, match=r"table2\.tex"):
        check_report_folder(tmp_path, reproduction=True)


def test_a_new_report_removes_its_stale_files_and_no_others(written, tmp_path):
    mine = {"figures/time.png": b"retouched", "figures/kept.pdf": written["figures/time.pdf"]}
    fill(tmp_path, written | mine)
    report_run(NO_FIGURES, tmp_path)
    left = contents(tmp_path)
    assert set(left) == {*mine, "report.html", "report.md", "summary.csv"}
    assert mine.items() <= left.items()
    assert b"2 fits failed: PSVM at C = 1." in left["report.md"]
