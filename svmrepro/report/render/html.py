"""A page as one HTML file that needs no other: styles and figures are inside it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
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
    Row,
    Table,
)

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; line-height: 1.25; }
h2 { font-size: 1.25rem; margin-top: 2.2rem; }
li { margin: .3rem 0; }
figure { margin: 1.5rem 0; overflow-x: auto; }
figcaption, .note { font-size: .875rem; color: #555; margin: .4rem 0; }
img { display: block; max-width: 100%; zoom: .64; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums;
        min-width: 80%; border-block: 2px solid #1a1a1a; }
caption { text-align: left; font-weight: 600; padding-bottom: .4rem; }
tbody { border-top: 1px solid #bbb; }
th, td { padding: .15rem .7rem; text-align: left; vertical-align: top; }
.number { text-align: right; white-space: nowrap; }
.quoted { color: #666; font-style: italic; }
"""


def to_html(page: Page) -> str:
    title = _escape(page.title)
    parts = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta name="generator" content="{MARK}">',
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
    ]
    return "\n".join([*parts, _body(page), "</body>\n</html>\n"])


def to_html_fragment(page: Page) -> str:
    """The page for a notebook. Its styles are nested, so that they reach nothing outside it."""
    style = f".svmrepro {{ color: #1a1a1a; background: #fff; padding: 0 1rem; {_STYLE} }}"
    return f'<div class="svmrepro"><style>{style}</style>\n{_body(page)}</div>'


def _body(page: Page) -> str:
    parts = [f"<h1>{_escape(page.title)}</h1>"]
    for section in page.sections:
        parts += [f"<h2>{_escape(section.title)}</h2>"] if section.title else []
        parts += map(_block, section.blocks)
    return "\n".join(parts)


def _escape(text: str) -> str:
    return escape(printable(" ".join(text.split())))


def _block(block: Block) -> str:
    match block:
        case Paragraph():
            lead = f"<b>{_escape(block.lead)}</b> " if block.lead else ""
            return f"<p>{lead}{f'{_escape(block.text)} {_links(block.links)}'.strip()}</p>"
        case Bullets():
            return f"<ul>{''.join(f'<li>{_escape(item)}</li>' for item in block.items)}</ul>"
        case Table():
            return _table(block)
        case Picture():
            source = f"data:image/png;base64,{b64encode(block.png).decode()}"
            return _figure(block.name, source, _escape(block.caption))
        case ImageLink():
            return _figure(block.caption, quote(block.path), _links(block.links))


def _links(links: Mapping[str, str]) -> str:
    return ", ".join(f'<a href="{quote(path)}">{_escape(text)}</a>' for text, path in links.items())


def _figure(alt: str, source: str, caption: str) -> str:
    image = f'<img alt="{_escape(alt)}" src="{source}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def _table(table: Table) -> str:
    def rows(group: Sequence[Row], tag: str) -> str:
        return "\n".join(_row(row, tag, table.text_columns) for row in group)

    parts = [
        f"<figure><table><caption>{_escape(table.caption)}</caption>",
        f"<thead>{rows([Row(table.header)], 'th')}</thead>",
        *(f"<tbody>{rows(group, 'td')}</tbody>" for group in table.groups),
        "</table>",
        f'<p class="note">{_escape(table.note)}</p></figure>' if table.note else "</figure>",
    ]
    return "\n".join(parts)


def _row(row: Row, tag: str, text_columns: int) -> str:
    cells = ""
    for column, cell in enumerate(row.cells):
        kind = "" if column < text_columns else ' class="number"'
        text = f"<b>{_escape(cell)}</b>" if column in row.bold else _escape(cell)
        cells += f"<{tag}{kind}>{text}</{tag}>"
    return f'<tr class="quoted">{cells}</tr>' if row.quoted else f"<tr>{cells}</tr>"
