"""Recognises the columns that identify a row or a subject, and so may give the label away."""

import re
import shlex
from collections.abc import Collection

import numpy as np

from svmrepro.datasets.files.numbers import column_values
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading

# With fewer rows, an ordinary column may have all different values by chance.
ENOUGH_ROWS = 20
_ENOUGH_ROWS_UNDER_A_HINT = 6
_NEARLY_ALL = 0.9
# These patterns see a name in lower case, with underscores between its words.
_PEOPLE = "patient|participant|subject|speaker"
_THINGS = "person|customer|user|student|employee|account|sample|specimen|case|record|row|serial"
_IDENTIFIER = re.compile(
    r"(^|_)(id|uuid|guid|identifier)(_|$)"
    rf"|^({_PEOPLE}|{_THINGS})(_?(id|code|key|name|no|nr|num|number))+$"
)
# With fewer values, a column such as "subject" is more likely a category than a person.
_PERSON, _FEWEST_PEOPLE = re.compile(_PEOPLE), 10
# Measurements have such names too, as in "refractive index", so here the values decide.
_HINT = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr|number|code)($|[\W_]))|[a-z]I[dD]$")
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+")


def holds_fractions(table: Table, at: int) -> bool:
    if at in table.parsed:
        return not _are_whole(table.frame[at].dropna().to_numpy())
    return table.first([at], _FRACTION.fullmatch) is not None


class IdentifierFinder:
    """Leaves identifiers out of a table's features, and warns of those that stay.

    If the table has no other features, the identifiers stay.
    """

    def __init__(self, table: Table, reading: Reading) -> None:
        self._table, self._reading = table, reading
        self._kept = table.find_all("keep", reading.settings.keep)
        self._named: set[int] = set()
        self.left_out: list[str] = []

    def without_named(self, features: list[int]) -> list[int]:
        self._named = {at for at in features if _is_named_as_identifier(self._table, at)}
        found = self._named if self._reading.rules.drops_and_groups_by_identifiers else ()
        return self._without(features, dict.fromkeys(found, "is named as an identifier"))

    def without_unique(
        self, features: list[int], words: dict[int, list[str]], amounts: Collection[int]
    ) -> list[int]:
        """Leave out the columns whose values differ from row to row as an identifier's do."""
        table, rules, n_rows = self._table, self._reading.rules, len(self._table.frame)
        plain = [at for at in features if at not in words and at not in amounts]
        whole = _varied_whole_columns(table, plain)
        shares = {at: len(words[at]) / n_rows for at in words if n_rows >= ENOUGH_ROWS}
        reasons: dict[int, str] = {}
        if rules.drops_row_numbers:
            counting = (at for at in whole if _numbers_the_rows(table, at, whole[at]))
            reasons |= dict.fromkeys(counting, "only numbers the rows")
        if rules.drops_and_groups_by_identifiers:
            naming = (at for at in shares if shares[at] >= _NEARLY_ALL)
            reasons |= dict.fromkeys(naming, "has another word in nearly every row")
        features = self._without(features, reasons)
        for at in features:
            is_suspect = at in whole and _looks_like_identifier(table, at, whole[at])
            if is_suspect or at in self._named or shares.get(at, 0) > 0.5:
                self._reading.warn_of_leak(
                    f"Column {table.title(at)} looks like an ID, which may give the label away: it "
                    f"has {len(table.words(at)):,} different values in {n_rows:,} rows. If it is "
                    f"one, add dataset.drop={shlex.quote(table.title(at))}."
                )
        return features

    def _without(self, features: list[int], reasons: dict[int, str]) -> list[int]:
        rest = [at for at in features if at not in reasons or at in self._kept]
        for at in sorted(reasons.keys() - self._kept) if rest else []:
            self.left_out.append(title := self._table.title(at))
            self._reading.notes.append(
                f"Left out column {title}, which {reasons[at]}. "
                f"dataset.keep={shlex.quote(title)} brings it back."
            )
        return rest or features


def group_candidates(table: Table) -> list[int]:
    """The columns that are named as identifiers, those of people first."""
    named = [at for at in table.frame if _is_named_as_identifier(table, at)]
    return sorted(named, key=lambda at: not _PERSON.search(table.names[at].lower()))


def _is_named_as_identifier(table: Table, at: int) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", table.names[at]).strip("_").lower()
    if _PERSON.fullmatch(name):
        return len(table.texts(at)[1]) >= _FEWEST_PEOPLE and not holds_fractions(table, at)
    return bool(_IDENTIFIER.search(name)) and not holds_fractions(table, at)


def _varied_whole_columns(table: Table, numeric: list[int]) -> dict[int, np.ndarray]:
    """The values of the columns that could number the rows. Their first rows rule out most."""
    parsed = [at for at in numeric if at in table.parsed]
    first = np.sort(table.frame[: 10 * ENOUGH_ROWS][parsed].to_numpy(float), axis=0)
    is_whole = ~(first != np.round(first)).any(axis=0, where=~np.isnan(first))
    is_varied = 3 * (first[1:] != first[:-1]).sum(axis=0) >= len(first)
    ruled_out = set(np.array(parsed)[~(is_whole & is_varied)].tolist())
    values = {at: column_values(table, at) for at in numeric if at not in ruled_out}
    return {at: own for at, own in values.items() if _are_whole(own[~np.isnan(own)])}


def _numbers_the_rows(table: Table, at: int, values: np.ndarray) -> bool:
    """Whether whole values count the rows, up or down.

    Under a name such as No, the count may also have gaps, or be shuffled.
    """
    has_hint = _HINT.search(table.names[at])
    if len(values) < (_ENOUGH_ROWS_UNDER_A_HINT if has_hint else ENOUGH_ROWS):
        return False
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if has_hint:
        return bool((steps > 0).all()) or _is_shuffled_count(values)
    return bool((steps >= 1).all() and (steps <= np.diff(table.frame.index)).all())


def _looks_like_identifier(table: Table, at: int, values: np.ndarray) -> bool:
    """Whether whole numbers that do not count the rows still look enough like IDs to warn."""
    if len(values := values[~np.isnan(values)]) < ENOUGH_ROWS:
        return False
    has_hint, rises = _HINT.search(table.names[at]), np.mean(np.diff(values) > 0)
    # Amounts such as prices also differ in every row. Unlike IDs, they are rarely sorted.
    if has_hint or not 0.05 < rises < 0.8 or _is_shuffled_count(values):
        return len(np.unique(values)) >= (0.5 if has_hint else _NEARLY_ALL) * len(values)
    return False


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.isfinite(values) & (values == np.round(values))).all())


def _is_shuffled_count(values: np.ndarray) -> bool:
    return bool(np.ptp(values) == len(values) - 1) and len(np.unique(values)) == len(values)
