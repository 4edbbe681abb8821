"""Reads a table's features by a `Schema`.

The training file, a test file, the rows of `svmrepro predict` and the DataFrame that a saved
Pipeline is given all pass through `read_features`, so that they are all read alike.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmrepro.common.text import count, listing
from svmrepro.datasets.files.cells import quoted, tidy
from svmrepro.datasets.files.labels import class_key
from svmrepro.datasets.files.numbers import Notation, read_numbers
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading, Schema

NEW_WORDS = "has words that training lacks"


class Features(NamedTuple):
    """`numbers` and `categories` are as in `Rows`. `words` has any new words after training's."""

    numbers: np.ndarray
    categories: np.ndarray
    words: dict[int, list[str]]
    notation: Notation


def read_features(
    table: Table, partners: dict[int, int], schema: Schema, reading: Reading
) -> Features:
    """`partners` gives the position in `table` of each of the schema's features."""
    numeric = [partners[at] for at in schema.features if at not in schema.words]
    signs = {partners[at]: sign for at, sign in schema.signs.items() if at != schema.label}
    numbers, notation = read_numbers(table, numeric, signs, reading)
    categories, words, unseen = np.empty((len(numbers), len(schema.words))), {}, []
    is_lenient = reading.rules.reads_test_file_as_training
    for slot, (at, known) in enumerate(schema.words.items()):
        codes, texts = table.texts(partners[at])
        # NA is a word if the training file declared it as one.
        gaps = table.missing[partners[at]].difference(known if is_lenient else ())
        found = [schema.gap_words.get(at) if text in gaps else tidy(text) for text in texts]
        ranks, new = _ranks(found, known, is_lenient)
        categories[:, slot], words[at] = ranks[codes], known + new
        if new:
            cells = count(int((categories[:, slot] >= len(known)).sum()), "cell")
            unseen.append(f"column {table.title(partners[at])} ({cells}) with {quoted(new[0])}")
    if unseen:
        reading.warnings.append(f"{table.source} {NEW_WORDS}: {listing(unseen)}.")
    n_gaps = np.concatenate([_count_gaps(numbers), _count_gaps(categories)])
    _remark_on_gaps(table, [*numeric, *map(partners.__getitem__, schema.words)], n_gaps, reading)
    return Features(numbers, categories, words, notation)


def feature_frame(
    numbers: np.ndarray, categories: np.ndarray, words: dict[int, list[str]], schema: Schema
) -> pd.DataFrame:
    """The features in the file's order, with NaN for a gap."""
    numeric = [at for at in schema.features if at not in words]
    worded = {}
    for (at, known), ranks in zip(words.items(), categories.T, strict=True):
        # In a presence column, absent becomes NaN again, and the word 1 becomes the number.
        cells = np.array([word or np.nan for word in (*known, "")], object)
        cells = cells.astype(float) if known == ["", "1"] else cells
        worded[at] = cells[np.nan_to_num(ranks, nan=-1).astype(int)]
    parts = pd.DataFrame(numbers, columns=numeric), pd.DataFrame(worded)
    return pd.concat(parts, axis=1)[schema.features].set_axis(schema.headings(), axis=1)


def _ranks(
    found: list[str | None], known: list[str], is_lenient: bool
) -> tuple[np.ndarray, list[str]]:
    """Return each word's index in `known` followed by the new words, and the new words.

    Programs respell cells as they save them, as TRUE for True or 1.0 for 1. An unknown word is
    therefore matched to a known one if exactly one differs from it only in that way.
    """
    rank: dict[str | None, float] = {None: np.nan} | {word: at for at, word in enumerate(known)}
    strangers = [word for word in dict.fromkeys(found) if word is not None and word not in rank]
    alike, new = defaultdict(list), list[str]()
    for word in known if strangers and is_lenient else []:
        alike[class_key(word)].append(rank[word])
    for word in strangers:
        # Unless told otherwise, pandas keeps the quotes that follow a space.
        if len(matches := alike[class_key(word.strip("\"'"))]) != 1:
            matches = [len(known) + len(new)]
            new.append(word)
        rank[word] = matches[0]
    return np.array([rank[word] for word in found], float), new


def _count_gaps(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    return gaps.sum(axis=0) if gaps.any() else np.zeros(values.shape[1], int)


def _remark_on_gaps(table: Table, columns: list[int], gaps: np.ndarray, reading: Reading) -> None:
    if total := int(gaps.sum()):
        counts = sorted(zip(columns, gaps.tolist(), strict=True))
        where = listing(f"column {table.title(at)} ({n:,})" for at, n in counts if n)
        (reading.warnings if reading.is_new else reading.notes).append(
            f"Imputed {count(total, 'missing value')} of {table.source} with the training rows' "
            f"median or commonest word: {where}."
        )
