"""The manual: every example runs, and every link and every mention of a page leads somewhere."""

import re
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import svmrepro
from svmrepro.cli import main
from svmrepro.datasets.settings import FileSettings
from svmrepro.harness.settings import Placement, SweepConfig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# A block holds a file if the sentence before it ends with the file's name and a colon.
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
MOST_REPEATS = 2


def read(path):
    return Path(path).read_text(encoding="utf-8")


def write_readers_files():
    """The data that the examples expect a reader to have."""
    rng = np.random.default_rng(0)
    is_ill = np.arange(60) % 2
    X = rng.normal(size=(60, 3)) + 6 * is_ill[:, None]
    table = pd.DataFrame(X, columns=["size", "mass", "density"])
    table.head(4).to_csv("new.csv", index=False)
    table.assign(diagnosis=np.where(is_ill, "M", "B")).to_csv("tumours.csv", index=False)
    visits = table.assign(who=np.arange(60) % 20, diagnosis=np.where(is_ill, "ill", "well"))
    visits.to_csv("visits.csv", index=False)
    Path("downloads").mkdir()
    for name in ("1", "1.t", "2", "3", "3.t"):
        dump_svmlight_file(X, is_ill, f"downloads/svmguide{name}")


def run_command(words):
    """Run a line of a shell block in this process, with few repeats and values of C."""
    if words[0] == "make":
        assert re.search(rf"^{words[1]}:", read(ROOT / "Makefile"), re.MULTILINE)
        return
    if words[0].endswith("pip"):  # the tests install nothing
        return
    assert words[0] == "svmrepro"
    if words[1] in ("run", "reproduce"):
        asked = [int(word.partition("=")[2]) for word in words if word.startswith("repeats=")]
        words = [word for word in words if not word.startswith("repeats=")]
        words.append(f"repeats={min([*asked, MOST_REPEATS])}")
    if words[1] == "reproduce" and not any(word.startswith("paper=") for word in words):
        words.append("C=[0.01,10]")
    if words[1] in ("run", "reproduce", "verify"):
        words.append("n_jobs=1")
    assert main(words[1:]) == 0, words


def follow(page):
    """Do what a page says, from its first block to its last. Returns its Python variables."""
    names = {}
    for file, language, block in BLOCK.findall(read(page)):
        if language == "python":
            exec(block, names)
        elif language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                run_command(shlex.split(line, comments=True))
        elif language != "text":
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(block, encoding="utf-8")
    return names


def check_readme(names, printed):
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.9


def check_comparing(names, printed):
    named = re.findall(r"`((?:wine|study|grouped|diabetes)/\S+)`", read(ROOT / "docs/comparing.md"))
    assert [path for path in named if not Path(path).exists()] == []
    assert "needs 7 data sets" in read("study/report.md")
    assert (pd.read_csv("study/datasets.csv")["score"] > 90).sum() == 9
    assert (names["result"].best["accuracy"] > 90).tolist() == [True, True]


def check_configuration(names, printed):
    solvers = {s for path in Path().rglob("trials.csv") for s in pd.read_csv(path)["solver"]}
    assert "logistic" in solvers


def check_data(names, printed):
    assert list(names["X"].columns) == ["size", "mass", "density"]


def check_estimators(names, printed):
    assert names["model"].score(names["X_test"], names["y_test"]) > 0.9
    assert names["accuracy"] > 0.99


def check_models(names, printed):
    from onnxruntime import InferenceSession

    expected = ["B", "M", "B", "M"]
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == expected
    assert names["labels"].tolist() == expected
    assert "rows that the search did not see" in printed
    assert names["search"].cv_results_["n_samples"].min() < len(names["rows"])
    assert names["search"].best_score_ > 0.9
    rows = names["X"].astype(np.float32)
    exported, _ = InferenceSession(names["graph"].SerializeToString()).run(None, {"X": rows})
    assert exported.tolist() == names["model"].predict(rows).tolist()


def check_papers(names, printed):
    assert len(pd.read_csv("results/wine_study/comparison.csv")) == 2
    assert len(pd.read_csv("results/libsvm_guide/comparison.csv")) == 11


def check_reproduction(names, printed):
    assert len(pd.read_csv("paper/claims.csv")) == 12


def check_runs(names, printed):
    assert f"Reused {2 * MOST_REPEATS} of {3 * MOST_REPEATS} trials" in printed


@pytest.mark.filterwarnings("ignore::FutureWarning")  # from skl2onnx
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(read(page))], ids=lambda page: page.stem
)
def test_the_examples_run_and_do_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(svmrepro, "run", partial(svmrepro.run, n_jobs=1))
    # A sweep's figures take a quarter of the time, and tests/report checks them.
    monkeypatch.setattr("svmrepro.report.figures.SWEEP_FIGURES", {})
    write_readers_files()
    names = follow(page)
    if check := globals().get(f"check_{page.stem.lower()}"):
        check(names, "".join(capsys.readouterr()))


def anchors(page):
    """The page's headings, as GitHub names them in links."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, folder, page=None):
    name, _, anchor = link.partition("#")
    target = folder / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize(
    "page",
    [*PAGES, *ROOT.glob("results/*/README.md")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", read(page))
    assert [link for link in links if not leads_somewhere(link, page.parent, page)] == []


def test_the_readme_links_every_page():
    readme = read(ROOT / "README.md")
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_manual_names_every_estimator_solver_and_key():
    solvers = [path.stem for path in ROOT.glob("conf/solver/*.yaml")]
    keys = {*SweepConfig.model_fields, *Placement.model_fields, *FileSettings.model_fields}
    keys -= {"name", "kind"}  # which the YAML files set
    spans = re.findall(r"`([^`\n]+)`", "".join(map(read, ROOT.glob("docs/*.md"))))
    named = set(re.findall(r"\w+", " ".join(spans)))
    assert {*svmrepro.__all__, *solvers, *keys} - named == set()


def test_the_code_names_only_pages_that_exist():
    files = [*ROOT.glob("svmrepro/**/*.py"), *ROOT.glob("experiments/**/*.py")]
    mentions = {
        (file.name, mention)
        for file in [*files, *ROOT.glob("conf/**/*.yaml"), ROOT / "pyproject.toml"]
        for mention in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", read(file))
    }
    assert mentions
    assert [mention for mention in mentions if not leads_somewhere(mention[1], ROOT)] == []
