"""A page as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from svmrepro.common.text import printable
from svmrepro.harness.storage.names import MARK
from svmrepro.report.document import (
    Block,
    Bullets,
    ImageLink,
    Page,
    Paragraph,
    Picture,
    Table,
)

# An underscore inside a word is no markup. A sign or a number that opens a line starts a list.
_MARKUP = re.compile(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])|^[-+](?![\d.])")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def to_markdown(page: Page) -> str:
    parts = [f"# {_escape(page.title)}"]
    for section in page.sections:
        parts += [f"## {_escape(section.title)}"] if section.title else []
        parts += map(_block, section.blocks)
    return "\n\n".join([*parts, f"<!-- {MARK} -->\n"])


def _escape(text: str) -> str:
    line = printable(" ".join(text.split()))
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", line))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            lead = f"**{_escape(block.lead)}**" if block.lead else ""
            return " ".join(filter(None, [lead, _escape(block.text), _links(block.links)]))
        case Bullets():
            return "\n".join(f"- {_escape(item)}" for item in block.items)
        case Table():
            return _table(block)
        case Picture():
            image = f"![{block.name}]({block.path('png')})"
            return f"{image}\n\n{_escape(block.caption)} ([PDF]({block.path('pdf')}))"
        case ImageLink():
            image = f"![{_escape(block.caption)}]({quote(block.path)})"
            return f"{image}\n\n{_links(block.links)}".strip()


def _links(links: Mapping[str, str]) -> str:
    return ", ".join(f"[{_escape(label)}]({quote(path)})" for label, path in links.items())


def _table(table: Table) -> str:
    rules = ["---" if i < table.text_columns else "--:" for i in range(len(table.header))]
    lines = [_line(map(_escape, table.header)), _line(rules)]
    for row in (row for group in table.groups for row in group):
        cells = [f"**{c}**" if i in row.bold else c for i, c in enumerate(map(_escape, row.cells))]
        lines.append(_line(f"*{cell}*" if cell and row.quoted else cell for cell in cells))
    parts = [f"**{_escape(table.caption)}**", "\n".join(lines), _escape(table.note)]
    return "\n\n".join(filter(None, parts))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
