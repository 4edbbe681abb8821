"""The examples of the manual, taken from its pages."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from svmrepro.cli import main
from svmrepro.harness.storage.run_folder import read_run

DOCS = Path(__file__).parents[2] / "docs"


def commands(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    return [shlex.split(line) for line in re.findall(r"^svmrepro (.*)", text, re.MULTILINE)]


@pytest.mark.parametrize("words", commands("configuration.md") + commands("data.md"), ids=" ".join)
def test_configuration_examples_are_accepted(words):
    assert main([*words, "--cfg", "job"]) == 0


@pytest.mark.parametrize("page", ["solvers.md", "scikit-learn.md", "proximal.md", "../README.md"])
def test_python_examples_run_and_learn(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.9


def test_extending_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    page = (DOCS / "extending.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"`(mine/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    rows = "".join(f"{row},{row / 8},{'MB'[row % 2]}\n" for row in range(20))
    Path("tumours.csv").write_text("id,size,diagnosis\n" + rows)
    solvers = set()
    for words in commands("extending.md"):
        assert main([*words, "n_jobs=1", "output=out"]) == 0
        solvers |= set(read_run(Path("out")).trials["solver"])
    assert solvers == {"upsvm", "logistic", "scaled", "nearest"}
