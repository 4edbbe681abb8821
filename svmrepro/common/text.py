"""Counts, lists and suggestions, as messages and reports word them."""

import difflib
import re
from collections.abc import Iterable

# Control characters, line separators, marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str, keep: str = "") -> str:
    """Escape each character that could control a terminal or cannot be encoded as UTF-8.

    The characters in `keep`, such as a message's line breaks, stay as they are.
    """
    return _UNPRINTABLE.sub(lambda m: m[0] if m[0] in keep else ascii(m[0])[1:-1], text)


def suggest(word: object, known: Iterable[str], most: int | None = None) -> str:
    """Suggest the known word nearest to `word`, and list up to `most` of the known ones."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(typed := str(word).lower(), by_lower_case)
    # Swapped letters are a likelier slip than a wrong one.
    nearest.sort(key=lambda name: sorted(name) != sorted(typed))
    nearest[:0] = [name for name in by_lower_case if name.endswith(f".{typed}")]
    guess = f"Did you mean {by_lower_case[nearest[0]]}? " if nearest else ""
    names = list(by_lower_case.values())
    rest = f" and {len(names) - most:,} more" if most and len(names) > most else ""
    return f"{guess}The choices are: {', '.join(names[:most]) or 'none'}{rest}."


def listing(items: Iterable[str], most: int = 8) -> str:
    """For example "a, b and c". A long list ends with a count of the rest."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def count(number: int, one: str, many: str = "") -> str:
    """For example "1 fit" and "4,200 fits", or "1 differs" and "2 differ"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"
