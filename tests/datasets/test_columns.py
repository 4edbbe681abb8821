"""Row numbers, codes, labels and missing values, and cells far below the first rows."""

import tracemalloc

import numpy as np
import pytest

from svmrepro.errors import InputError

SORTED = "a" * 20 + "b" * 20
NOISE = np.random.default_rng(0).normal(size=40).round(4)
SHUFFLED = np.random.default_rng(0).permutation(40)


def table(header, *columns):
    return header + "\n" + "".join(",".join(map(str, r)) + "\n" for r in zip(*columns, strict=True))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Id", range(1, 41)),
        ("n", range(1000, 1040)),
        ("n", range(40, 0, -1)),
        ("n", np.arange(40.0)),
        ("sample no", range(0, 120, 3)),
        ("ID", SHUFFLED),
    ],
)
def test_a_column_that_numbers_the_rows_is_left_out_unless_it_is_kept(load, name, cells):
    content = table(f"{name},noise,kind", cells, NOISE, SORTED)
    assert load(content) == load(table("noise,kind", NOISE, SORTED))
    assert load(content, content).split(0, 0).X_test.shape == (40, 1)
    summary, kept = load(content).summary(), load(content, keep=name).summary()
    assert (summary.identifiers, summary.leaks) == ([name], [])
    assert any("dataset.keep=" in note for note in summary.notes)
    assert kept.features == 2
    assert f"Column {name} looks like an ID" in kept.leaks[0]


PATIENTS = np.arange(40) // 4


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("patient_id", [f"P{n:03}" for n in PATIENTS]),
        ("PatientID", PATIENTS),
        ("Sample code number", SHUFFLED**2),
        ("subject#", PATIENTS),
        ("id", ["7", "8", "9", "unknown"] * 10),
        ("who", [f"name {n}" for n in SHUFFLED % 38]),
    ],
)
def test_an_identifier_is_no_feature_unless_it_is_kept(load, name, cells):
    content = table(f"{name},noise,kind", cells, NOISE, SORTED)
    assert load(content, groups=False) == load(table("noise,kind", NOISE, SORTED))
    assert load(content).summary().identifiers == [name]
    kept = load(content, keep=name, categorical=name).summary()
    assert (kept.features, len(kept.leaks)) == (2, 1)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID", NOISE),
        ("acid", PATIENTS % 3),
        ("number of children", PATIENTS % 3),
        ("zip code", PATIENTS % 3),
        ("subject", ["art", "law"] * 20),
    ],
)
def test_a_measurement_with_a_similar_name_stays(load, name, cells):
    summary = load(table(f"{name},noise,kind", cells, NOISE, SORTED)).summary()
    assert (summary.features, summary.warnings) == (2, [])


@pytest.mark.parametrize(("tick", "gap"), [("x", ""), ("t", "?"), ("1", "")])
def test_a_column_of_one_word_or_nothing_is_present_or_absent(load, tick, gap):
    milk, tea = [tick, gap] * 4, [gap, gap, tick, tick] * 2
    dataset = load(content := table("milk,tea,kind", milk, tea, "ab" * 4), content)
    assert dataset.split(0, 0).X_test[:3].tolist() == [[0, 1, 1, 0], [1, 0, 1, 0], [0, 1, 0, 1]]
    assert not any("Imputed" in note for note in dataset.summary().notes)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (['"$1,250"', "$850", "-$3", "?"], [1250, 850, -3, 850]),
        (['"£1,250.5"', "£ 2", "£-3", "£4"], [1250.5, 2, -3, 4]),
        (['"1.250,5 €"', "2 €", "3€", "4 €"], [1250.5, 2, 3, 4]),
        (["12%", "0.5 %", "-3%", "100%"], [12, 0.5, -3, 100]),
    ],
)
def test_amounts_with_one_sign_are_numbers(read, cells, values):
    assert read(table("x,y", cells, "abab"))[0] == [[value] for value in values]


def test_labels_that_are_codes_stay_as_they_were_written(load):
    dataset = load(table("x,y", range(6), ["007", "010", "12"] * 2))
    assert dataset.labels == dataset.table()[1][:3].tolist() == ["007", "010", "12"]


def test_declared_words_that_are_numbers_get_no_warning(load):
    content = table("day,y", np.arange(90) % 30 + 1, "ab" * 45)
    assert not load(content, categorical="day").summary().warnings
    days = ",".join(map(str, range(1, 31)))
    head = f"@relation r\n@attribute day {{{days}}}\n@attribute y {{a,b}}\n@data"
    assert not load(content.replace("day,y", head)).summary().warnings


@pytest.mark.parametrize("row", ["{x},{w},{y}\n", "{y} 1:{x} {n}:1\n"])
def test_repeated_rows_are_counted(load, row):
    cells = [
        (1, 2, "a"),
        (2, 2, "a"),
        (1, 3, "a"),
        (1, 2, "b"),
        (2, 3, "b"),
        (1, 2, "a"),
        (2, 3, "b"),
    ]
    lines = [row.format(x=x, w=f"w{n}", n=n, y=y) for x, n, y in cells]
    notes = " ".join(load("".join(lines), "".join(lines[:3]), header=None).summary().notes)
    assert "2 of the 7 rows of train repeat an earlier row" in notes
    assert "test shares 3 rows with train" in notes
    assert "repeat" not in " ".join(load("".join(lines[:5])).summary().notes)


def test_row_numbers_are_found_without_a_header_and_past_skipped_rows(load):
    content = table("", range(40), NOISE, SORTED).replace(",a\n", ",\n", 3)
    assert load(content).summary().identifiers == ["0"]


def test_a_nameless_index_can_be_kept(load):
    content = table(",noise,kind", range(40), NOISE, SORTED)
    assert load(content, content, keep=0).summary().features == 2


def test_row_numbers_in_libsvm_format_are_a_suspected_leak(load):
    content = "".join(f"{y} 1:{row} 2:1\n" for row, y in enumerate(SORTED, 1))
    assert "Feature 1 of train numbers the rows" in load(content).summary().leaks[0]


@pytest.mark.parametrize(
    ("header", "cells", "warnings"),
    [
        ("", SHUFFLED * 977 + 12, []),
        ("price,noise,kind", SHUFFLED**2 * 977 + 10**6, []),
        ("part,noise,kind", [f"{1037 + row}-QZ" for row in SHUFFLED], ["looks like an ID"]),
        ("part,noise,kind", [f"{n}{chr(65 + n % 26)}X" for n in SHUFFLED], ["looks like an ID"]),
        ("when,noise,kind", [f"{n % 20 + 1}-Jan-2020" for n in SHUFFLED], ["looks like dates"]),
        ("stamp,noise,kind", np.sort(SHUFFLED**2), ["looks like an ID"]),
    ],
)
def test_only_the_fitting_warning_is_given(load, header, cells, warnings):
    found = load(table(header, cells, NOISE, SORTED), keep=0).summary().warnings
    assert len(found) == len(warnings)
    assert all(map(str.__contains__, found, warnings))


def test_mixed_codes_are_words_but_stray_words_are_refused(load):
    tickets = ["40112", "KX 5521", "77310", "90455", "B/7 204", "31877"]
    dataset = load(table("ticket,y", tickets, "ab" * 3))
    assert dataset.table()[0]["ticket"].tolist() == tickets
    assert "Column ticket" in dataset.summary().warnings[0]
    for stray in (["none", "unknown"], ["12 kg", "14 kg"], ["KX 5521", "7"]):
        with pytest.raises(InputError, match="not a plain number"):
            load(table("mass,y", [1, 2, 3, 4, *stray], "ab" * 3))


@pytest.mark.parametrize(("train", "test"), [("", "."), (".", "")])
def test_test_labels_are_matched_without_a_final_full_stop(load, train, test):
    def rows(end):
        return table("x,y", [1, 2, 3, 4], [f"small{end}", f"large{end}"] * 2)

    dataset = load(rows(train), "|1x3 Cross validator\n" + rows(test).partition("\n")[2])
    assert dataset == load(rows(train), rows(train))
    assert any("final full stop" in note for note in dataset.summary().notes)


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        (["AA", "Aa", "bb"], {"exact_labels": True}),
        (["AS", "EU", "NA"], {"exact_labels": True}),
        (["AS", "EU", "NA"], {"na_values": "[]"}),
        (["AS", "EU", "NA"], {"na_values": "[?]"}),
    ],
)
@pytest.mark.parametrize("layout", ["{x},{y}\n", "{x},7,{y}\n"])
def test_a_lost_class_is_warned_of_and_can_be_kept(load, labels, keys, layout):
    content = "".join(layout.format(x=x / 4, y=y) for x, y in enumerate(labels * 4))
    (warning,) = (summary := load(content).summary()).warnings
    assert len(summary.classes) == 2
    assert f"dataset.{next(iter(keys))}" in warning
    assert load(content, **keys).summary().classes == [(label, 4) for label in labels]
    assert not load(content, **keys).summary().warnings


def test_exact_labels_tell_numbers_apart_by_their_spelling(load):
    assert load(table("x,y", range(6), ["1", "01", "2"] * 2), exact_labels=True).labels == [
        "01",
        "1",
        "2",
    ]
    assert load(table("x,y", range(4), [10, 9] * 2), exact_labels=True).labels == [9, 10]
    assert load("AA 1:1\nAa 1:2\nNA 1:3\n" * 2, exact_labels=True).labels == ["AA", "Aa", "NA"]


def test_na_values_replace_the_usual_ones(read):
    content = table(
        "x,c,y", ["-", 1, -999, 3, "-999.0", ""], ["NA", "NA", "u", "-", "u", "NA"], "ab" * 3
    )
    X, _ = read(content, na_values="[-,-999]")
    assert X == [[2, 1, 0], [1, 1, 0], [2, 0, 1], [3, 1, 0], [2, 0, 1], [2, 1, 0]]


def test_a_libsvm_label_may_begin_like_infinity(load):
    assert load("infected 1:1\nhealthy 1:2\n" * 2).labels == ["healthy", "infected"]


def test_one_long_label_does_not_widen_the_others(load):
    content = "x,y\n" + "0.5,a\n1.5,b\n" * 5000 + f"2,{'c' * 50_000}\n" * 2
    load(content[:40])
    tracemalloc.start()
    try:
        split = load(content).split(0, 0)
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
    assert set(split.y_train) == {"a", "b", "c" * 50_000}


# More rows than decide the layout.
LONG = "x,n,y\n" + "0.5,1,a\n1.25,2,b\n" * 150


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("−3,1 000,a", [-3, 1000]),
        ('"1,234.5","2,000",a', [1234.5, 2000]),
        ("\n,,\n7, ? ,a,,,", [7, 1]),
        ("0.1234567890123456789,99999999999999999999,a", [0.1234567890123456789, 1e20]),
    ],
)
def test_an_unusual_cell_far_down_is_read(read, row, values):
    assert read(f"{LONG}{row}\n3,1,a\n")[0][-2] == values


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,a", "row 302 has 2 cells"),
        ("1,2,a,,b", "row 302 has 5 cells"),
        ('"1,2",a', "row 302 has 2 cells"),
        ("\n\n1,True,a", "row 304, column n: 'True'"),
        ('1,"2,5",a', "row 302, column n holds '2,5'"),
        ("1e999,1,a", "row 302, column x: '(inf|1e999)' is infinite"),
    ],
)
def test_a_bad_row_far_down_is_named(load, row, message):
    with pytest.raises(InputError, match=message):
        load(f"{LONG}{row}\n3,1,a\n")


def test_spaces_before_cells_far_down_are_skipped(read):
    for row in ('7, ?, "a"', " 7, ?, a"):
        X, y = read(f"{LONG}{row}\n")
        assert (X[-1], y[-1]) == ([7, 1.5], "a")


def test_the_encoding_is_decided_by_the_whole_file(load):
    content = "x,y\n" + f"0.5,{'a' * 1000}\n" * 1100 + "1,é\n2,é\n"
    assert load(content.encode("cp1252")).labels[1] == load(content).labels[1] == "é"
