"""Tells the title rows, the header and the first row of data apart."""

import itertools
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from svmrepro.datasets.files.cells import MISSING, QUANTITY, SIGNS, is_number, name_key
from svmrepro.datasets.samples import Reading

# The columns at each end that are examined. More would not change the verdict.
_EXAMINED = 30
_ORANGE_TYPES = {"continuous", "discrete", "string", "time", "c", "d", "s", "t"}
_ORANGE_ROLES = {"class", "meta", "ignore", "weight", "c", "m", "i", "w", ""}


@dataclass(frozen=True)
class _Profile:
    """The kinds of cell that one column holds, and how often each cell occurs."""

    numeric: bool
    fractional: bool
    counts: Counter

    @classmethod
    def of(cls, cells: list[str]) -> "_Profile":
        present = Counter(cell for cell in cells if cell not in MISSING)
        numbers = list(filter(_is_amount, present))
        return cls(
            numeric=2 * sum(present[cell] for cell in numbers) >= present.total() > 0,
            fractional=not all(map(_is_whole, numbers)),
            counts=Counter(map(str.casefold, present.elements())),
        )

    def likeness(self, cell: str) -> int:
        """Score a cell: positive if it resembles the column's others, and negative if not."""
        if cell in MISSING:
            return 0
        if self.numeric:
            return 1 + _has_fraction(cell) if _is_amount(cell) else -1
        if self.recurs(cell):
            return 1
        # An unseen word counts against the cell only in a column whose words mostly recur.
        return -(2 * (len(self.counts) - 1) <= self.counts.total())

    def recurs(self, cell: str) -> bool:
        return self.counts[cell.casefold()] > 1


class HeaderFinder:
    """Finds the header and the start of the data among a table's first non-blank rows."""

    def __init__(
        self, rows: list[list[str]], width: int, is_spaced: bool, reading: Reading
    ) -> None:
        self.rows, self._width, self._is_spaced = rows, width, is_spaced
        self._training = reading.precedent
        names = reading.schema.names if reading.schema else [reading.settings.label or ""]
        self._names = {name_key(name) for name in names if name and not _is_amount(name)}
        full = [row for row in rows if len(row) >= width]
        examined = {*range(min(width, _EXAMINED)), *range(max(0, width - _EXAMINED), width)}
        self._profiles = {i: _Profile.of([row[i] for row in full]) for i in examined}

    def locate(self, has_header: bool | None) -> tuple[int | None, int]:
        """The index of the header, if there is one, and of the first row of data."""
        rows = self.rows
        usual = statistics.median_low(map(_filled, rows))
        typical = (i for i, row in enumerate(rows) if _filled(row) >= usual and self._is_data(row))
        first_typical = next(typical, 1)
        candidates = [i for i in range(first_typical) if self._could_be_header(rows[i])]
        if candidates and has_header is not False:
            # Prefer rows in which no cell fits its column. A faulty row of data usually has one
            # that does.
            unlike_data = [
                i for i in candidates if max(self._likenesses(rows[i])) <= 0
            ] or candidates[:1]
            header = max(unlike_data, key=lambda index: (*self._header_score(rows[index]), index))
            below = (i for i in range(header + 1, first_typical) if not self._is_units(rows[i]))
            return header, next(below, first_typical)
        data = (
            i
            for i in range(first_typical)
            if self._is_damaged_data(rows[i]) or self._is_data(rows[i])
        )
        start = min([first_typical, *candidates, *data])
        return (start, start + 1) if has_header else (None, start)

    def locate_in_new_rows(
        self, header: int | None, start: int, is_given: bool
    ) -> tuple[int | None, int]:
        """Correct a guess of `locate` by what the training file held.

        If a faulty row of data were taken for a title or a header, the predictions would no longer
        line up with the rows.
        """
        rows, training = self.rows, self._training
        words = itertools.chain(map(str, training.labels), *training.words.values())
        known = set(map(name_key, words)) - {""}

        def may_be_data(row: list[str]) -> bool:
            return any(QUANTITY.match(cell) or name_key(cell) in known for cell in row)

        def is_preamble(at: int) -> bool:
            cells = [cell for cell in rows[at] if cell]
            is_line_of_text = len(rows[at]) == 1 < self._width
            if training.preamble is None or is_line_of_text:
                return at < start and not may_be_data(cells)
            return cells in training.preamble

        if not is_given:
            names = self._names - known
            matches = [len(names.intersection(map(name_key, row))) for row in rows[:_EXAMINED]]
            if any(matches):
                header = matches.index(max(matches))
            elif training.names in rows[: start + 1]:
                header = rows.index(training.names)
            elif header is not None:
                above = range(header, -1, -1)
                header = next(
                    (at for at in above if self._is_plainly_header(rows[at], may_be_data)), None
                )
        below = range(0 if header is None else header + 1, len(rows))
        return header, next(itertools.filterfalse(is_preamble, below), len(rows))

    def _is_plainly_header(self, row: list[str], may_be_data: Callable[[list[str]], bool]) -> bool:
        if self._is_numbering(row):
            return any(profile.fractional for profile in self._profiles.values())
        return not may_be_data(row) and len(set(row)) == len(row) >= self._width and all(row[1:])

    def lacks_index_name(self, row: list[str]) -> bool:
        """Whether this header is one name short, as R writes it above a column of row names."""
        first = self._profiles[0]
        is_index = not first.fractional and len(first.counts) == first.counts.total()
        return len(row) == self._width - 1 > 1 and all(row) and is_index

    def _likenesses(self, row: list[str]) -> list[int]:
        return [profile.likeness(row[i]) for i, profile in self._profiles.items() if i < len(row)]

    def _in_numeric_columns(self, row: list[str]) -> list[str]:
        return [row[i] for i, profile in self._profiles.items() if profile.numeric and row[i]]

    def _has_word_for_number(self, row: list[str]) -> bool:
        return not all(
            cell in MISSING or _is_amount(cell) for cell in self._in_numeric_columns(row)
        )

    def _is_data(self, row: list[str]) -> bool:
        if len(row) < self._width or self._is_numbering(row) or self._has_expected_name(row):
            return False
        if self._in_numeric_columns(row) and not self._has_word_for_number(row):
            return True
        scores = self._likenesses(row)
        return max(scores) > 0 and sum(scores) >= 0

    def _is_damaged_data(self, row: list[str]) -> bool:
        """Whether this is a row of data that lacks some cells, and not a title."""
        numbers = sum(map(_is_amount, row))
        return sum(self._likenesses(row)) > 0 or (numbers > 1 and 2 * numbers >= _filled(row))

    def _is_units(self, row: list[str]) -> bool:
        is_whole = len(row) >= self._width
        return is_whole and self._has_word_for_number(row) and max(self._likenesses(row)) <= 0

    def _could_be_header(self, row: list[str]) -> bool:
        if len(row) < self._width:
            return self.lacks_index_name(row) and not self._is_damaged_data(row)
        # Where spaces separate the cells, the words of a title look like cells too.
        if any(row[self._width :]) and (self._is_spaced or self._is_damaged_data(row)):
            return False
        used = sum(bool(profile.counts) for profile in self._profiles.values())
        named = sum(bool(row[i]) for i in self._profiles)
        is_full = 2 * named > used or (used == 2 and not row[0])
        return is_full and not self._is_data(row)

    def _header_score(self, row: list[str]) -> tuple[bool, bool, int]:
        """Score a candidate header row. Prefer the one with the most distinct cells."""
        names = {cell for cell in row if cell and cell[0] not in "([-"}
        return not any(row[self._width :]), self._has_expected_name(row), len(names)

    def _has_expected_name(self, row: list[str]) -> bool:
        return any(
            name_key(row[i]) in self._names and not profile.recurs(row[i])
            for i, profile in self._profiles.items()
            if i < len(row)
        )

    def _is_numbering(self, row: list[str]) -> bool:
        """Whether this is a header of numbers, such as 0, 1, 2, 3 or 2019, 2020, 2021, class."""
        numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
        steps = {b - a for a, b in itertools.pairwise(numbers)}
        if (
            len(steps) != 1
            or min(steps) <= 0
            or len(numbers) < _filled(row) - 2
            or any(map(_has_fraction, row))
        ):
            return False
        last = self._profiles[self._width - 1]
        if not _is_amount(name := row[self._width - 1]):
            return last.likeness(name) < 0 and (len(numbers) > 2 or steps == {1})
        stands_out = any(p.fractional or not p.recurs(row[i]) for i, p in self._profiles.items())
        return numbers == list(range(_filled(row))) and len(numbers) > 2 and stands_out


def locate_orange(rows: list[list[str]]) -> tuple[int, int, list[str]] | None:
    """Recognise the rows of types and of roles that Orange writes below the header.

    Returns the index of the header and of the first row of data, and the roles.
    """
    if len(rows) < 3:
        return None
    types, roles = rows[1], [cell.partition(" ")[0] for cell in rows[2]]
    # The type of a discrete column may also be the list of its values.
    if not (
        _ORANGE_TYPES & {*types} and all(t in _ORANGE_TYPES or " " in t or not t for t in types)
    ):
        return None
    if _ORANGE_ROLES.issuperset(roles) and (len(max(roles, key=len)) > 1 or "continuous" in types):
        return 0, 3, roles
    return (0, 2, []) if {"continuous", "discrete"} & {*types} else None


def _is_amount(cell: str) -> bool:
    return is_number(cell.strip(f"{SIGNS} "))


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_whole(amount: str) -> bool:
    return amount.strip(f"{SIGNS} +-").isdecimal()


def _has_fraction(cell: str) -> bool:
    return _is_amount(cell) and not _is_whole(cell)
