import io
import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from svmrepro.report.document import Bullets, ImageLink, Page, Paragraph, Row, Section, Table
from svmrepro.report.render.html import to_html
from svmrepro.report.render.latex import to_latex
from svmrepro.report.render.markdown import to_markdown
from svmrepro.report.render.terminal import show

_PIECES = [*"\\`*_[]()<>|$&~#!-+=.:/1aé ", "<b>", "&amp;", "[bold]", "1. ", "---", ":smile:"]
awkward = st.lists(st.sampled_from(_PIECES), min_size=1, max_size=6).map("".join)
awkward = awkward.map(lambda text: " ".join(text.split())).filter(bool)


class Texts(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_data(self, data):
        self.found += [data.strip()] if data.strip() else []


def page_of(text):
    """A page that holds the text nine times."""
    table = Table(text, [text], [[Row([text]), Row([text], quoted=True)]], note=text)
    return Page(text, Section(text, [Paragraph(text), Bullets([text]), table]), [])


def terminal(page, width=80):
    console = Console(file=io.StringIO(), width=width)
    show(page, console)
    return console.file.getvalue()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(awkward)
@example("-")
@example("2024.")
@example("$x_1$")
def test_text_stays_text_in_markdown_and_html(text):
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    assert Texts(markdown.render(to_markdown(page_of(text)))).found == [text] * 9
    assert Texts(to_html(page_of(text)).partition("<body>")[2]).found == [text] * 9


@pytest.mark.parametrize("text", ["[bold]a[/bold]", "[/x]", ":smile:", "a|b\\"])
def test_text_stays_text_in_the_terminal(text):
    assert terminal(page_of(text)).count(text) == 9


@pytest.mark.parametrize("code", ["x1b", "x9b", "u202e", "u2066", "u200f", "ud800"])
def test_control_characters_are_spelled_out_in_every_format(code):
    character = chr(int(code[1:], 16))
    page = page_of(f"a{character}b")
    table = page.conclusion.blocks[-1]
    for text in (terminal(page), to_markdown(page), to_html(page), to_latex(table, "t")):
        assert character not in text
        assert f"{code}b" in text


def test_a_page_may_link_to_files_and_do_without_a_conclusion():
    blocks = [Paragraph("Why?", lead="Question."), ImageLink("A", "a b.png", {"a.csv": "a.csv"})]
    page = Page("t", None, [Section("", blocks)])
    assert to_markdown(page).startswith(
        "# t\n\n**Question.** Why?\n\n![A](a%20b.png)\n\n[a.csv](a.csv)\n"
    )
    assert '<img alt="A" src="a%20b.png"><figcaption><a href="a.csv">' in to_html(page)
    assert "Question. Why?" in terminal(page)


def test_latex_escapes_its_special_characters():
    latex = to_latex(Table("c", ["a", "b"], [[Row(["[$x_1%&\\", "<1"])]]), "t")
    assert r"{[}\$x\_1\%\&\textbackslash{} & $<$1 \\" in latex


def test_latex_spells_in_latin_letters_what_pdflatex_cannot_set():
    latex = to_latex(Table("c", ["a", "b"], [[Row(["Ирисы café", "1"])]]), "roc_auc")
    assert r"\originalorlatin{Ирисы}{Irisy} café & 1" in latex
    assert r"\providecommand{\originalorlatin}[2]{#2}" in latex
    assert r"\label{tab:roc-auc}" in latex


@pytest.mark.parametrize(
    ("n_solvers", "n_rows", "tabulars", "floats"),
    [(2, 5, 1, 1), (5, 5, 1, 1), (9, 5, 2, 1), (2, 70, 3, 3)],
)
def test_a_large_latex_table_is_wrapped_and_then_split(n_solvers, n_rows, tabulars, floats):
    rows = [Row(["breast_cancer", *["0.9750 ± 0.0123"] * n_solvers], bold=[1])] * n_rows
    latex = to_latex(Table("c", ["Data set", *["solver"] * n_solvers], [rows]), "t")
    assert (latex.count(r"\begin{tabular}{"), latex.count(r"\begin{table}")) == (tabulars, floats)
    assert latex.count("0.9750") == latex.count("0.0123") == n_solvers * n_rows
    assert (r"0.9750\\$\pm$0.0123" in latex) == (n_solvers > 2)
    assert latex.count(r"\label") == 1


@pytest.mark.parametrize("width", [40, 80])
def test_a_wide_table_is_split_and_loses_no_digit(width):
    numbers = [f"{100 + column}.25" for column in range(30)]
    table = Table("wide", ["Solver", "C", *"h" * 30], [[Row(["SMO", "accuracy", *numbers])]], 2)
    shown = terminal(Page("t", Section("s", [table]), []), width)
    assert re.findall(r"[\d.]+", shown) == numbers
    assert max(map(len, shown.splitlines())) <= width
