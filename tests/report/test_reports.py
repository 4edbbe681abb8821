import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from svmrepro.report import report_reproduction, report_run
from svmrepro.report.analysis import PRESETS
from svmrepro.report.figures.style import solver_looks
from tests.report.builders import GAUSSIANS, as_published, cell, saved

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
NAN = np.nan


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def text(folder):
    return (folder / "report.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def reproduction(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    runs = {name: as_published(name, drawn=name in ("circles", "gaussians")) for name in PRESETS}
    runs["gaussians_as_printed"].trials["accuracy"] += 6
    report_reproduction(runs, folder)
    return folder


def test_the_report_opens_with_the_computed_conclusion(reproduction):
    opening = text(reproduction).split("\n## ")[1]
    assert opening.startswith("Conclusion")
    assert "Of 92 numeric accuracy and variance cells, 92 match and none differs." in opening
    assert "0 of 19 cells of Example 1" in opening
    assert "16 of 16 cells of Example 2" in opening
    assert "Of 12 claims in the paper, 12 hold." in opening
    assert "10 repeats to the paper's 100" in opening


def test_tables_are_written_as_csv_and_latex(reproduction):
    table2, table3 = (pd.read_csv(reproduction / f"table{n}.csv") for n in (2, 3))
    assert table2.set_index(["solver", "C"]).loc[("psvm", 1e-4), "accuracy"] == pytest.approx(77.9)
    assert table3.set_index(["solver", "C"]).loc[("smo", 1), "var_b"] == pytest.approx(672)
    assert len(pd.read_csv(reproduction / "comparison.csv")) == 147
    latex = (reproduction / "table4.tex").read_text(encoding="ascii")
    assert "SMO & accuracy & N/A & N/A & N/A & 81.29" in latex


def test_every_figure_exists_twice_and_is_inside_the_html(reproduction):
    names = re.findall(r"\(figures/(\w+)\.png\)", text(reproduction))
    assert set(names) == {
        *("accuracy", "time", "variance", "planes", "boundaries"),
        *("bounding_planes", "proximal_planes", "plain_readings"),
    }
    for name in names:
        assert (reproduction / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (reproduction / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    html = (reproduction / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{10})', html) == ["data:image"] * len(names)


def test_nothing_is_cut_off_at_a_figures_edge(reproduction):
    for path in reproduction.rglob("*.png"):
        with Image.open(path) as image:
            grey = np.asarray(image.convert("L"))
        assert min(grey[[0, -1]].min(), grey[:, [0, -1]].min()) == 255, path.name


def test_a_reproduction_of_one_repeat_judges_nothing(tmp_path):
    runs = {name: saved([cell(accuracy=[90])], name, left_out="One repeat.") for name in PRESETS}
    for name in ("gaussians", "circles_by_area", "gaussians_as_printed"):
        runs[name].trials["status"] = "failed"
    report_reproduction(runs, tmp_path)
    assert set(pd.read_csv(tmp_path / "claims.csv")["verdict"]) == {"not judged"}
    assert not (tmp_path / "comparison.csv").exists()
    assert text(tmp_path).count("One repeat.") == 1
    assert "3 of 4 fits failed" in text(tmp_path)


def test_the_same_trials_give_the_same_bytes(tmp_path, monkeypatch):
    cells = [cell(C=1.0), cell(C=10.0, accuracy=[70, 75])]
    report_run(saved(cells), tmp_path / "a")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    with matplotlib.rc_context({"font.size": 30}):
        report_run(saved(cells[::-1]), tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_an_irregular_sweep_with_awkward_names_is_drawn(tmp_path):
    cells = [
        cell(r"$\x_1$", C, [80], sigma2=width) for C in (0.3, np.inf) for width in (1.0, 4.0)
    ] + [cell("=1+1", NAN, [90], solve_seconds=NAN)]
    page = report_run(saved(cells, dataset=GAUSSIANS, drawn=True), tmp_path)
    assert [picture.name for picture in page.pictures] == ["accuracy", "time", "boundaries"]
    assert "The highest mean accuracy is 90.00%, by =1+1;" in text(tmp_path)
    assert "\n'=1+1," in (tmp_path / "summary.csv").read_text(encoding="utf-8")


def test_only_planes_in_two_features_get_a_variance_table(tmp_path):
    page = report_run(saved([cell(C=NAN, w1=[1, 2], w2=1, w3=1, b=0)]), tmp_path)
    assert [picture.name for picture in page.pictures] == ["accuracy", "time"]
    assert "var(w1)" not in text(tmp_path)


def test_a_new_report_removes_its_stale_files_and_no_others(tmp_path):
    report_run(saved([cell()], "circles"), tmp_path)
    (tmp_path / "figures/mine.png").write_bytes(b"mine")
    assert (tmp_path / "comparison.csv").exists()
    report_run(saved([cell(status="failed")]), tmp_path)
    left = {path.as_posix() for path in contents(tmp_path)}
    assert left == {"figures/mine.png", "report.html", "report.md", "summary.csv"}
    assert "2 fits failed: PSVM at C = 1." in text(tmp_path)


def test_a_solver_keeps_its_colour_and_strangers_get_their_own():
    looks = solver_looks(["tree", "upsvm", "forest", "smo"])
    assert looks["upsvm"] == solver_looks(["upsvm"])["upsvm"]
    assert len({look["color"] for look in looks.values()}) == 4
    many = solver_looks(map(str, range(30)))
    assert len({tuple(look.values()) for look in many.values()}) == 30
