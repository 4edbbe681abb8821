"""ARFF, the format of Weka and OpenML, and KEEL's dialect of it."""

import array
import dataclasses
import re
from collections.abc import Iterator

import pandas as pd

from svmrepro.common.text import listing
from svmrepro.datasets.files.cells import name_key, quoted, tidy
from svmrepro.datasets.files.content import Text
from svmrepro.datasets.files.frames import with_plain_types
from svmrepro.datasets.files.table import Table
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError
from svmrepro.runtime.memory import require_memory

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|([a-z]+))", re.I)
_VALUE = re.compile(rf"{_QUOTED}|[^,\s'\"]+")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s,'\"}}])%)*+")
_TYPES = dict.fromkeys(("numeric", "real", "integer"), "numeric") | {
    "string": "string",
    "date": "string",
}
# What liac-arff's errors mean, by their names.
_CAUSES = {
    "BadNominalValue": "has a value that its attribute does not declare",
    "BadNumericalValue": "has text where a number is declared",
    "BadDataFormat": "does not have one value for each attribute",
}
# Reading needs this many floats of memory for a cell: four for a Python float in a list, and two
# for its copies in arrays.
_FLOATS_FOR_A_CELL = 6


def is_arff(text: Text) -> bool:
    first = next(_lines(text), (0, ""))[1]
    return bool(re.match(r"@(relation\b|attribute\s)", first, re.I))


def arff_table(text: Text, reading: Reading) -> Table:
    import arff

    lines, source = _lines(text), text.source
    names, kinds, roles = _declarations(source, lines)
    way_out = "If the rows are sparse, save them in LIBSVM format."
    n_cells = (text.n_lines - len(names)) * len(names)
    require_memory(_FLOATS_FOR_A_CELL * n_cells, f"Reading {source}", way_out)
    numbers, line = array.array("q"), ""

    def standard_lines() -> Iterator[str]:
        nonlocal line
        yield from (
            "@relation data",
            *(f"@attribute a{at} {k}" for at, k in enumerate(kinds)),
            "@data",
        )
        for number, line in lines:
            numbers.append(number)
            # Weka also takes spaces between values and a comma after them. <null> is KEEL's gap.
            row = line.replace("<null>", "?").removesuffix(",")
            is_standard = row[:1] == "{" or row.count(",") >= len(names) - 1
            yield row if is_standard else ",".join(_VALUE.findall(row))

    try:
        frame = pd.DataFrame(arff.load(standard_lines())["data"], columns=range(len(names)))
    except (arff.ArffException, ValueError) as error:
        cause = _CAUSES.get(type(error).__name__, "is not valid ARFF")
        where = f"row {numbers[-1]}: {quoted(line)}" if numbers else "a list of nominal values"
        raise InputError(f"{source}, {where} {cause}. Correct it.") from error
    if frame.empty:
        raise InputError(f"{source} has no rows of data. Check dataset.path.")
    frame = frame.astype({at: "category" for at, kind in enumerate(kinds) if kind[0] == "{"})
    table = with_plain_types(
        Table.of(source, frame.set_axis(numbers.tolist()), names, reading), reading
    )
    reading.notes.append(f"{source} is in ARFF format. Its nominal attributes are read as words.")
    return table if reading.schema else _with_roles(table, roles, reading)


def _with_roles(table: Table, roles: dict[str, list[str]], reading: Reading) -> Table:
    """KEEL's inputs are the features. The label is its output, or the last other attribute."""
    outputs = table.find_all("label", roles["@output"])
    if len(outputs) > 1 and reading.settings.label is None:
        raise InputError(
            f"{table.source} declares {len(outputs)} outputs. Choose one with dataset.label."
        )
    unused: set[int] = set()
    if reading.rules.obeys_declared_roles:
        inputs = set(map(name_key, roles["@input"] or table.names))
        if unknown := listing(inputs - set(map(name_key, table.names))):
            raise InputError(f"{table.source} has no attribute for its @inputs {unknown}.")
        unused = outputs | {at for at, n in enumerate(table.names) if name_key(n) not in inputs}
    label = max(outputs or unused, default=None)
    return dataclasses.replace(table, label=label, unused=frozenset(unused))


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.lines(), start=1):
        if "%" in line and (before := _BEFORE_COMMENT.match(line)):
            line = before[0]
        if line := line.strip():
            yield number, line


def _declarations(
    source: str, lines: Iterator[tuple[int, str]]
) -> tuple[list[str], list[str], dict[str, list[str]]]:
    """The attributes' names, their types in a form that liac-arff takes, and KEEL's roles."""
    names: list[str] = []
    kinds: list[str] = []
    roles: dict[str, list[str]] = {"@input": [], "@output": []}
    for number, line in lines:
        keyword, attribute = line.split()[0].lower(), _ATTRIBUTE.match(line)
        if keyword == "@data" and names:
            return names, kinds, roles
        if attribute and (attribute[2] or str(attribute[3]).lower() in _TYPES):
            names.append(tidy(_unquoted(attribute[1])))
            values = ",".join(_VALUE.findall(attribute[2] or ""))
            kinds.append(f"{{{values}}}" if attribute[2] else _TYPES[attribute[3].lower()])
        elif (role := keyword.removesuffix("s")) in roles:
            roles[role] += list(map(_unquoted, _VALUE.findall(line)[1:]))
        elif keyword != "@relation":
            raise InputError(
                f"{source}, row {number}: {quoted(line)} does not declare a numeric, nominal, "
                "string or date attribute. Correct the row, or save the data as CSV."
            )
    raise InputError(f"{source} has no @data line. Check that the file is complete.")


def _unquoted(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name
