"""A page in the terminal, without its figures."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace

from pydantic import TypeAdapter
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from svmrepro.common.text import printable
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Table

_GAP = 2  # characters between two columns: the padding and the box's blank divider


def show(page: Page, console: Console) -> None:
    """Print the page, with its conclusion last."""
    console.print(_escape(page.title, "bold"))
    for section in (*page.body, page.conclusion):
        if not (section and section.blocks and section.in_terminal):
            continue
        console.print()
        console.rule(_escape(section.title, "bold"), align="left", style="dim")
        for block in section.blocks:
            for part in _parts(block, console.width):
                console.print()
                console.print(part)


def shown_as_json(page: Page) -> str:
    """The part of a page that `show` prints, from which `page_from_json` makes a page again."""
    shown = replace(
        page, body=[section for section in page.body if section.in_terminal], preface=()
    )
    return json.dumps(asdict(shown), default=list)


def page_from_json(text: str) -> Page:
    return TypeAdapter(Page).validate_json(text)


def _escape(text: str, style: str = "") -> Text:
    """Rich reads no markup in a Text, and no control character may reach the terminal."""
    return Text(printable(" ".join(text.split())), style)


def _parts(block: Block, width: int) -> Iterator[RenderableType]:
    match block:
        case Paragraph():
            yield _escape(f"{block.lead} {block.text}")
        case Bullets():
            grid = RichTable.grid(padding=(0, 1))
            grid.add_column()
            grid.add_column(overflow="fold")
            for item in block.items:
                grid.add_row("-", _escape(item))
            yield grid
        case Table():
            yield _escape(block.caption, "bold")
            yield from (_table(block, columns) for columns in _column_sets(block, width))
            if block.note:
                yield _escape(block.note, "dim")


def _column_sets(table: Table, width: int) -> list[list[int]]:
    lines = [table.header, *(row.cells for group in table.groups for row in group)]
    widths = [
        max(_escape(cell).cell_len for cell in column) + _GAP for column in zip(*lines, strict=True)
    ]
    # Long words are folded, and leave the numbers half of the terminal.
    return table.column_sets(
        widths, max(width + _GAP, sum(widths[: table.text_columns]) + width // 2)
    )


def _table(table: Table, columns: list[int]) -> RichTable:
    drawn = RichTable(box=box.HORIZONTALS, padding=(0, 1, 0, 0), pad_edge=False, show_edge=False)
    for column in columns:
        is_number = column >= table.text_columns
        drawn.add_column(
            _escape(table.header[column]),
            justify="right" if is_number else "left",
            no_wrap=is_number,
            overflow="fold",
        )
    for group in table.groups:
        for row in group:
            cells = (_escape(row.cells[i], "bold" * (i in row.bold)) for i in columns)
            drawn.add_row(*cells, style="dim italic" if row.quoted else None)
        drawn.add_section()
    return drawn
