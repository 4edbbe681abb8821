import re
from html import escape

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.backends.backend_agg import RendererAgg
from PIL import Image

from svmrepro.common.files import read_csv
from svmrepro.harness.storage.own_files import check_replaceable
from svmrepro.papers.upsvm.presets import PRESETS
from svmrepro.papers.upsvm.reproduction import FILES
from svmrepro.report.figures.style import solver_looks
from svmrepro.report.sweep_page import SWEEP_FILES
from tests.report.builders import (
    GAUSSIANS,
    as_published,
    cell,
    contents,
    real,
    report_reproduction,
    report_run,
    saved,
    shows_data,
)

pytestmark = [
    pytest.mark.renders,
    pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning"),
]
NAN = np.nan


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
    assert "The paper's main claim holds." in opening
    assert "Read plainly, of 92 cells, 76 match and 16 differ" in opening
    assert "misses 16 accuracies of Example 2" in opening
    assert (
        "Against today's second-order SMO, of its 6 claims about speed, 5 hold and 1 is unclear. "
        "Of its 6 claims about accuracy, saturation and variance, 6 hold."
    ) in opening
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
        assert shows_data(reproduction / f"figures/{name}.png"), name
        assert (reproduction / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    html = (reproduction / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{10})', html) == [
        "verdicts.m",
        *["data:image"] * len(names),
    ]


def test_every_file_is_one_that_the_next_report_may_replace(reproduction):
    in_presets = {f"{preset}/{name}" for preset in PRESETS for name in SWEEP_FILES}
    assert set(contents(reproduction)) - in_presets == set(FILES)
    check_replaceable(reproduction, FILES)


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
    assert [picture.name for picture in page.pictures] == [
        "accuracy",
        "time",
        "heat_map",
        "boundaries",
    ]
    assert "The best setting is =1+1, with a mean accuracy of 90.00%." in text(tmp_path)
    assert "\n'=1+1," in (tmp_path / "summary.csv").read_text(encoding="utf-8")


def test_only_planes_in_two_features_get_a_variance_table(tmp_path):
    page = report_run(saved([cell(C=NAN, w1=[1, 2], w2=1, w3=1, b=0)]), tmp_path)
    assert [picture.name for picture in page.pictures] == ["accuracy"]
    assert "var(w1)" not in text(tmp_path)


def test_a_users_words_stay_text_in_every_form(tmp_path, monkeypatch):
    words = ["=1+1", "<b>", "$x_1", "a|b", r"$\x$", "腫瘍"]
    cells = [cell(name, sigma2=width) for name in words for width in (1.0, 4.0)]
    classes = [[word, 10] for word in words]
    run = real(cells, drawn=True, source="<b>", label="a|b", classes=classes, axes=words[3:5])
    run.points["label"] = np.resize(words, 20)
    drawn = set()
    draw_text = RendererAgg.draw_text

    def record(renderer, gc, x, y, text, prop, angle, ismath=False, mtext=None):
        drawn.add((text, ismath))
        draw_text(renderer, gc, x, y, text, prop, angle, ismath, mtext)

    monkeypatch.setattr(RendererAgg, "draw_text", record)
    report_run(run, tmp_path)
    assert {(f"{kind}{word}", False) for word in words for kind in ("", "class ")} <= drawn
    markdown = MarkdownIt("commonmark").enable("table").render(text(tmp_path))
    for page in (markdown, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "<b>" not in page
        assert all(f"<td>{escape(word)}</td>" in page for word in words)
    for name in ("summary.csv", "best.csv", "differences.csv"):
        assert pd.read_csv(tmp_path / name)["solver"][0] == "'=1+1"
    assert list(read_csv(tmp_path / "best.csv")["solver"]) == words


def test_a_solver_keeps_its_colour_and_strangers_get_their_own():
    looks = solver_looks(["tree", "upsvm", "forest", "smo"])
    assert looks["upsvm"] == solver_looks(["upsvm"])["upsvm"]
    assert len({look["color"] for look in looks.values()}) == 4
    many = solver_looks(map(str, range(30)))
    assert len({tuple(look.values()) for look in many.values()}) == 30
