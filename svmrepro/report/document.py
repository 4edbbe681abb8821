"""A report as plain data. Every string is literal text, which each renderer escapes for itself."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # opening words in bold
    links: Mapping[str, str] = field(default_factory=dict)  # paths by label, after the text


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    quoted: bool = False  # published figures, set apart from the measured ones
    bold: Sequence[int] | Set[int] = ()  # the positions of the cells to stress


@dataclass(frozen=True)
class Table:
    """Groups of rows. The first `text_columns` hold words, and the others hold numbers."""

    caption: str
    header: Sequence[str]
    groups: Sequence[Sequence[Row]]
    text_columns: int = 1
    note: str = ""

    def column_sets(self, widths: Sequence[float], page_width: float) -> list[list[int]]:
        """Split a wide table into several, each with the text columns, so that no number is cut."""
        words = list(range(self.text_columns))
        room = page_width - sum(widths[: self.text_columns])
        sets: list[list[int]] = [[]]
        for column in range(self.text_columns, len(widths)):
            if sets[-1] and sum(widths[i] for i in (*sets[-1], column)) > room:
                sets.append([])
            sets[-1].append(column)
        return [words + numbers for numbers in sets]


@dataclass(frozen=True)
class Picture:
    """A finished figure, saved as figures/<name>.png and .pdf."""

    name: str
    caption: str
    png: bytes
    pdf: bytes

    def path(self, suffix: str) -> str:
        return f"figures/{self.name}.{suffix}"


@dataclass(frozen=True)
class ImageLink:
    """A figure that is already on disk, with links to other files by their labels."""

    caption: str
    path: str
    links: Mapping[str, str] = field(default_factory=dict)


Block = Paragraph | Bullets | Table | Picture | ImageLink
_EMPTY = Paragraph(""), Bullets([])


@dataclass(frozen=True)
class Section:
    title: str  # an empty title gives no heading
    blocks: Sequence[Block]
    in_terminal: bool = True

    def __post_init__(self) -> None:
        # Empty blocks are dropped, so that callers need not test each optional sentence.
        object.__setattr__(self, "blocks", [b for b in self.blocks if b not in _EMPTY])


@dataclass(frozen=True)
class Page:
    """A whole report.

    Files give the preface, the conclusion and then the body. The terminal gives the conclusion
    last, where it stays in view, and omits the preface, which was printed before the training.
    """

    title: str
    conclusion: Section | None
    body: Sequence[Section]
    preface: Sequence[Section] = ()

    @property
    def sections(self) -> list[Section]:
        sections = (*self.preface, self.conclusion, *self.body)
        return [section for section in sections if section and section.blocks]

    @property
    def pictures(self) -> list[Picture]:
        blocks = (block for section in self.sections for block in section.blocks)
        return [block for block in blocks if isinstance(block, Picture)]
