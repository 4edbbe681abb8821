"""Decides what each column of a training table is, and turns it and a test table into `Samples`."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import MISSING, QUANTITY, is_code, is_number, quoted
from svmrepro.datasets.files.features import read_features
from svmrepro.datasets.files.fold_keys import independent_test_rows, read_fold_column
from svmrepro.datasets.files.identifiers import IdentifierFinder
from svmrepro.datasets.files.labels import (
    NO_LABEL,
    class_key,
    read_target,
    with_label,
    without_total_row,
)
from svmrepro.datasets.files.numbers import column_values, shared_sign, without_signs
from svmrepro.datasets.files.roles import choose_columns, content_columns, match_columns
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.preprocessing import MAX_CATEGORIES
from svmrepro.datasets.samples import Reading, Rows, Samples, Schema
from svmrepro.errors import InputError

_MOST_RANGES = 15
_GAPS_TO_PANDAS = (MISSING | {"None", "<NA>"}) - {"?"}


def table_samples(
    whole: Table, reading: Reading, read_test: Callable[[Reading], Table] | None = None
) -> Samples:
    """`read_test` is called once the training table has shown how to read the test table."""
    table = _without_blank_rows(whole, reading)
    features, label = choose_columns(table, reading)
    table = _usable_rows(table, features, label, reading)
    schema, partners, left_out = _learn_schema(table, features, label, reading)
    read = [read_features(table, partners, schema, reading)]
    schema = schema.model_copy(update=read[0].notation._asdict())
    labelled, indices = [(table, label)], [whole.frame.index.get_indexer(table.frame.index)]
    later = dataclasses.replace(reading, schema=schema)
    if read_test:
        whole = read_test(later)
        theirs = match_columns(schema, test := _without_blank_rows(whole, reading), later)
        used = [theirs[at] for at in schema.features]
        test = _usable_rows(test, used, theirs[schema.label], reading)
        read.append(read_features(test, theirs, schema, later))
        labelled.append((test, theirs[schema.label]))
        indices.append(whole.frame.index.get_indexer(test.frame.index))
    labels = read_target(labelled, later)
    _note_coding(table, partners, schema, reading)
    column = read_fold_column(table, label, labels.codes[0] if labels.spelt else None, reading)
    rows = [
        Rows(own.numbers, own.categories, codes, labels.classes, index)
        for own, codes, index in zip(read, labels.codes, indices, strict=True)
    ]
    if read_test and column and reading.rules.applies_fold_rule_to_test_file:
        for at in (at for at in theirs if partners[at] == column.position):
            rows[1] = rows[1].take(independent_test_rows(table, column, test, theirs[at], reading))
    axes = [schema.names[at] or f"column {partners[at]}" for at in schema.features]
    signs = schema.signs | ({schema.label: labels.sign} if labels.sign else {})
    learned = {"labels": labels.spelt, "exact_labels": labels.are_exact, "signs": signs}
    return Samples(
        train=dataclasses.replace(rows[0], keys=column.keys if column else None),
        test=rows[1] if read_test else None,
        label=table.title(label),
        axes=axes if len(axes) == 2 and not schema.words else None,
        schema=schema.model_copy(update=learned),
        words=read[-1].words,
        identifiers=left_out,
        fold_column=column,
    )


def _without_blank_rows(table: Table, reading: Reading) -> Table:
    if (is_blank := table.empty_rows()).all():
        raise InputError(f"{table.source} has no rows of data. Check dataset.path.")
    if n_blank := int(is_blank.sum()) + len(table.empty_lines):
        reading.notes.append(f"Skipped {count(n_blank, 'blank row')} in {table.source}.")
    return table.take(~is_blank)


def _usable_rows(table: Table, features: list[int], label: int, reading: Reading) -> Table:
    settings, table = reading.settings, with_label(table, label, reading)
    missing = table.missing[label]
    if (named := table.first([label], lambda text: text in missing and text not in NO_LABEL)) and (
        settings.na_values is None
        and table.first([label], lambda text: text not in missing and not is_number(text))
    ):
        reading.warnings.append(
            f"{named.place}: the label {quoted(named.text)} counts as missing, and "
            "its rows are skipped. If it is a class, give dataset.exact_labels=true, or list the "
            "missing values, as in 'dataset.na_values=[?]'."
        )
    kept = np.ones(len(table.frame), dtype=bool)
    complete = features if settings.missing == "drop" else []
    for columns, reason, advice in (
        ([label], f"no label in column {table.title(label)}", "Choose another dataset.label"),
        (complete, "a missing value", "Give dataset.missing=impute"),
    ):
        gaps = kept & table.gaps(columns).any(axis=0)
        kept &= ~gaps
        if not kept.any():
            raise InputError(f"Every row of {table.source} has {reason}. {advice}.")
        if gaps.any():
            # Skipping most of a file deserves a warning, and not just a note.
            sentences = reading.warnings if gaps.mean() > 0.5 else reading.notes
            sentences.append(
                f"Skipped {count(int(gaps.sum()), 'row')} of {table.source} with {reason}: "
                f"row {listing(map(str, table.frame.index[gaps].tolist()), 5)}."
            )
    return without_total_row(table.take(kept), label, reading)


def _learn_schema(
    table: Table, candidates: list[int], label: int, reading: Reading
) -> tuple[Schema, dict[int, int], list[str]]:
    """Return the schema, its columns' positions in the table, and the identifiers left out."""
    settings, finder = reading.settings, IdentifierFinder(table, reading)
    # Drop identifiers by name first, so that their cells are never refused as bad numbers.
    features = finder.without_named(candidates)
    declared = table.find_all("categorical", settings.categorical) | table.nominal
    written = [at for at in features if at not in declared and at not in table.parsed]
    signs = {at: sign for at in written if (sign := shared_sign(table, at))}
    unsigned = without_signs(table, signs)
    worded = declared | {at for at in written if not len(column_values(unsigned, at))}
    gap_words = _gap_words(table, features, worded) if reading.rules.reads_gaps_as_absent else {}
    words = {at: table.words(at) for at in features if at in worded or at in gap_words}
    features = finder.without_unique(features, words, signs.keys())
    words = {at: words[at] for at in features if at in words}
    for at in words:
        _warn_of_words(table, at, words[at], at in declared, reading)

    content = sorted({*features, label, *content_columns(table)})
    order = {position: at for at, position in enumerate(content)}
    schema = Schema(
        source=table.source,
        na_values=settings.na_values,
        has_header=table.has_header,
        names=[table.names[at] for at in content],
        features=[order[at] for at in features],
        label=order[label],
        words={order[at]: [""] * (gap_words.get(at) == "") + known for at, known in words.items()},
        gap_words={order[at]: word for at, word in gap_words.items()},
        signs={order[at]: sign for at, sign in signs.items()},
        sep=table.sep,
        encoding=settings.encoding,
        sheet=table.sheet,
        preamble=table.preamble,
    )
    return schema, dict(enumerate(content)), finder.left_out


def _gap_words(table: Table, features: list[int], worded: set[int]) -> dict[int, str]:
    """For each column whose gaps are not missing values, the word that a gap stands for."""
    found = {}
    for at, has_gaps in zip(features, table.gaps(features).max(axis=1), strict=True):
        if has_gaps and _is_ticked(table, at, at in worded):
            found[at] = ""
        elif not has_gaps and at in worded:
            # pandas reads a word such as None as a gap, and a Pipeline must still recognise it.
            lost = _GAPS_TO_PANDAS.intersection(table.words(at))
            found |= {at: min(lost)} if len(lost) == 1 else {}
    return found


def _is_ticked(table: Table, at: int, holds_words: bool) -> bool:
    """Whether the cells that are filled all hold one word, such as x, or all hold 1.

    Filling the gaps of such a column would make it constant.
    """
    if at in table.parsed and not holds_words:
        return table.frame[at].min() == table.frame[at].max() == 1
    keys = set(map(class_key, table.words(at)))
    return len(keys) == 1 and (holds_words or keys == {1})


def _warn_of_words(
    table: Table, at: int, words: list[str], is_declared: bool, reading: Reading
) -> None:
    title, spellings = table.title(at), defaultdict(list)
    for word in words:
        spellings[word.casefold().rstrip(".")].append(word)
    if not is_declared and any(map(is_number, words)) and any(map(is_code, words)):
        reading.warnings.append(
            f"Column {title} mixes numbers with codes such as "
            f"{quoted(next(filter(is_code, words)))}, so all its cells are read as words."
        )
    elif alike := next((group for group in spellings.values() if len(group) > 1), None):
        reading.warnings.append(
            f"Column {title} has both {quoted(alike[0])} and {quoted(alike[1])}, which "
            "count as different words."
        )
    quantities = [] if is_declared else list(filter(QUANTITY.match, words))
    # Dates and amounts with a unit differ only in their digits. Codes differ in their letters too.
    n_forms = len({re.sub(r"[^A-Za-z]", "", word) for word in quantities})
    if len(quantities) > max(_MOST_RANGES, len(words) / 2) and n_forms <= _MOST_RANGES:
        reading.warnings.append(
            f"Column {title} is read as words, but looks like dates or numbers with a unit, "
            f"such as {quoted(quantities[0])}. To use their size, save them as plain numbers."
        )


def _note_coding(table: Table, partners: dict[int, int], schema: Schema, reading: Reading) -> None:
    title = {at: table.title(partners[at]) for at in (*schema.words, *schema.signs)}
    ticked = [at for at in schema.words if schema.gap_words.get(at) == ""]
    sizes = {at: len(words) for at, words in schema.words.items() if at not in ticked}
    for sentence, entries in (
        ("Read {} without their sign", [f"{title[at]} ({s})" for at, s in schema.signs.items()]),
        ("Read {} as present or absent", [title[at] for at in ticked]),
        ("One-hot coded {}", [f"{title[at]} ({count(n, 'word')})" for at, n in sizes.items()]),
        (
            f"All but the {MAX_CATEGORIES - 1} commonest words share one feature in {{}}",
            [title[at] for at, size in sizes.items() if size > MAX_CATEGORIES],
        ),
    ):
        if entries:
            reading.notes.append(
                f"{sentence.format(count(len(entries), 'column'))}: {listing(entries)}."
            )
