"""What a report writes, and what it leaves alone."""

import io
import json
import re
import subprocess
import sys
import zlib

import pandas as pd
import pytest
from fontTools.ttLib import TTFont

from svmrepro.common.files import read_csv
from svmrepro.config.folder_plan import Kind
from svmrepro.errors import InputError
from svmrepro.harness.storage.own_files import check_replaceable
from svmrepro.report.sweep_page import SWEEP_FILES
from svmrepro.workflow.reporting import REPORT_FILES, run_tables
from tests.report.builders import cell, contents, report_run, saved

RUN = saved([cell(), cell("upsvm")], "circles")
NO_FIGURES = saved([cell(status="failed")])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    report_run(RUN, folder)
    return contents(folder) | {"manifest.json": (folder / "manifest.json").read_bytes()}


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


def test_the_manifest_lists_every_file_of_the_report(written):
    listed = json.loads(written["manifest.json"])["files"]
    assert set(listed) == set(written) - {"manifest.json"}
    assert set(listed) <= set(SWEEP_FILES)


def test_a_pdf_embeds_a_truetype_font_cut_from_the_small_copy(written):
    pdf = written["figures/time.pdf"]
    streams = [zlib.decompress(s) for s in re.findall(rb"stream\n(.*?)\nendstream", pdf, re.S)]
    (font,) = [TTFont(io.BytesIO(s)) for s in streams if s.startswith(b"\0\1\0\0") and b"glyf" in s]
    assert not {"GSUB", "GPOS"} & set(font.keys())


def test_the_checks_before_training_do_not_wait_for_matplotlib():
    code = "import sys, svmrepro.workflow.reporting; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "name", ["report.md", "report.html", "summary.csv", "best.csv", "figures/time.pdf", "figures"]
)
def test_a_file_of_the_users_stops_the_report_before_anything_is_written(name, tmp_path):
    fill(tmp_path, {name: b"mine"})
    for attempt in (
        lambda: check_replaceable(tmp_path, REPORT_FILES[Kind.SWEEP]),
        lambda: report_run(RUN, tmp_path),
    ):
        with pytest.raises(InputError, match=f"{name} is not from a run"):
            attempt()
    assert contents(tmp_path) == {name: b"mine"}


def test_the_top_of_a_reproduction_has_names_of_its_own(tmp_path):
    fill(tmp_path, {"table2.tex": b"mine"})
    check_replaceable(tmp_path, REPORT_FILES[Kind.SWEEP])
    with pytest.raises(InputError, match=r"table2\.tex"):
        check_replaceable(tmp_path, REPORT_FILES[Kind.UPSVM])


def test_a_new_report_removes_its_stale_files_and_no_others(written, tmp_path):
    mine = {"figures/time.png": b"retouched", "figures/kept.pdf": written["figures/time.pdf"]}
    fill(tmp_path, written | mine)
    report_run(NO_FIGURES, tmp_path)
    left = contents(tmp_path)
    assert set(left) == {*mine, "report.html", "report.md", "summary.csv"}
    assert mine.items() <= left.items()
    assert b"2 fits failed: PSVM at C = 1." in left["report.md"]
