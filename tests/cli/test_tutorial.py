"""The tutorial, followed from its first block to its last."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_wine

from svmrepro.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def test_the_tutorial_leads_to_a_table_and_to_right_predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    for file, language, block in re.findall(
        r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", page, re.DOTALL
    ):
        if language == "yaml":
            Path(file).parent.mkdir(parents=True)
            Path(file).write_text(block)
        elif language == "python":
            exec(block, {})
        else:
            words = shlex.split(block)[1:]
            assert main([*words, *["n_jobs=1"] * (words[0] in ("run", "verify"))]) == 0
    assert [path for path in re.findall(r"\| `(study/\S+)`", page) if not Path(path).exists()] == []
    assert "needs 7 data sets" in Path("study/report.md").read_text(encoding="utf-8")
    assert (pd.read_csv("study/datasets.csv")["score"] > 90).sum() == 9
    expected = [f"class_{y}" for y in load_wine(as_frame=True).target.sample(5, random_state=0)]
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == expected


def test_the_example_of_sweeps_from_python_runs():
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example.replace("repeats=10,", "repeats=10, n_jobs=1,"), names := {})
    assert (names["result"].best["accuracy"] > 90).tolist() == [True, True]
