"""A report as plain data. Every string is literal text, which each renderer escapes for itself."""

from collections.abc import Sequence
from dataclasses import dataclass

# Inside every page and figure, so that a later report knows which files it may replace.
MARK = "Written by svmrepro report"


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    quoted: bool = False  # the paper's figures, set apart from ours


@dataclass(frozen=True)
class Table:
    """Groups of rows. The first `text_columns` hold words, and the others hold numbers."""

    caption: str
    header: Sequence[str]
    groups: Sequence[Sequence[Row]]
    text_columns: int = 1
    note: str = ""


@dataclass(frozen=True)
class Picture:
    """A finished figure, saved as figures/<name>.png and .pdf."""

    name: str
    caption: str
    png: bytes
    pdf: bytes

    def path(self, suffix: str) -> str:
        return f"figures/{self.name}.{suffix}"


Block = Paragraph | Bullets | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    in_terminal: bool = True


@dataclass(frozen=True)
class Page:
    """A file has the conclusion before the body. The terminal ends with it, where it stays in view.

    The preface is for files alone: the terminal has had it before the training.
    """

    title: str
    conclusion: Section
    body: Sequence[Section]
    preface: Sequence[Section] = ()

    @property
    def sections(self) -> list[Section]:
        sections = (*self.preface, self.conclusion, *self.body)
        return [section for section in sections if section.blocks]

    @property
    def pictures(self) -> list[Picture]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [block for block in blocks if isinstance(block, Picture)]
