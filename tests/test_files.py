import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmrepro.common.files import atomic_path, read_csv, write_file
from svmrepro.errors import InputError


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path):
    path = tmp_path / "new" / "report.md"
    write_file(path, "σ²")

    def write_half():
        with atomic_path(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert path.read_bytes() == "σ²".encode()
    assert list(path.parent.iterdir()) == [path]


def test_a_write_that_fails_names_the_file(tmp_path):
    (tmp_path / "report.md").mkdir()
    with pytest.raises(InputError, match=r"Cannot write .*report\.md"):
        write_file(tmp_path / "report.md", "text")


def test_a_killed_writers_temporary_file_goes_with_the_next_write(tmp_path):
    script = "with atomic_path(Path('t.csv')) as half: half.touch(); os.kill(os.getpid(), 9)"
    imports = "import os; from pathlib import Path; from svmrepro.common.files import atomic_path\n"
    subprocess.run([sys.executable, "-c", imports + script], cwd=tmp_path, check=False)
    assert len(list(tmp_path.iterdir())) == 1
    write_file(tmp_path / "t.csv", "whole")
    assert list(tmp_path.iterdir()) == [tmp_path / "t.csv"]


def test_formulas_are_written_as_text_and_numbers_as_numbers(tmp_path):
    frame = pd.DataFrame({"=head": ["=1+1", "@x", "-2+3", "-1", "-"], "x": -0.5})
    write_file(tmp_path / "t.csv", frame)
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=head,x", "'=1+1,-0.5", "'@x,-0.5", "'-2+3,-0.5", "-1,-0.5", "-,-0.5"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.text("='+-@1e,\"\n\tNA/é ", min_size=1), st.floats(allow_nan=False)),
        min_size=1,
    )
)
def test_reading_undoes_writing(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    frame = pd.DataFrame(rows, columns=["text", "-number"])
    write_file(path, frame)
    assert read_csv(path, ["text"]).to_dict("list") == frame.to_dict("list")
