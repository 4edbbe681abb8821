"""Reads a file, decompresses it within the size limits, and decodes its text."""

import bz2
import codecs
import gzip
import io
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from svmrepro.errors import InputError
from svmrepro.runtime.memory import require_memory

MAX_BYTES = 2**32
MAX_EXPANSION = 500
# Up to this size, any expansion is harmless.
_SMALL = 2**24
_BLOCK = 2**20
_UNPACKERS: dict[bytes, Callable] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(key: str, typed: str) -> tuple[str, bytes]:
    """The name and the unpacked contents of the file that `dataset.<key>` names."""
    try:
        path = Path(typed).expanduser()
        size = path.stat().st_size
        check_size(path.name, size, size)
        data = _unpack(path.name, path.read_bytes())
    except FileNotFoundError as error:
        raise InputError(f"There is no file {typed}. Check dataset.{key}.") from error
    except (OSError, EOFError, RuntimeError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {typed}: {reason}. Check dataset.{key}.") from error
    if not data or data.isspace():
        raise InputError(f"{typed} is empty. Check dataset.{key}.")
    return path.name, data


def check_size(source: str, unpacked: int, packed: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES // 2**30} GiB. "
            "Give dataset.path a sample of its rows."
        )
    if unpacked > max(_SMALL, MAX_EXPANSION * packed):
        raise InputError(
            f"{source} unpacks to more than the limit of {MAX_EXPANSION} times its size. "
            "If it does hold data, give dataset.path the unpacked text."
        )
    # Reading takes up to about eight bytes, or one float, for each byte of text.
    require_memory(unpacked, f"Reading {source}", "Give dataset.path a sample of its rows.")


def _unpack(source: str, data: bytes) -> bytes:
    for signature, unpacker in _UNPACKERS.items():
        if data.startswith(signature):
            with unpacker(packed := io.BytesIO(data)) as stream:
                # Measured before it is kept, so that a refusal costs no memory.
                while stream.read(_BLOCK):
                    check_size(source, stream.tell(), packed.tell())
                stream.seek(0)
                return stream.read()
    return data


@dataclass(frozen=True)
class Text:
    """A text file, kept as UTF-8, which is its most compact form."""

    source: str
    data: bytes

    @classmethod
    def decode(cls, source: str, data: bytes, encoding: str | None) -> "Text":
        advice = (
            "Save it as CSV or .xlsx, or name its encoding, as in dataset.encoding=cp1250 or "
            "dataset.encoding=utf-16-le."
        )
        if encoding is None:
            # Take the first valid encoding. The library ranks them for prose, not for tables.
            readings = charset_normalizer.from_bytes(
                data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
            )
            valid = {name for reading in readings for name in reading.could_be_from_charset}
            if (encoding := next((name for name in _ENCODINGS if name in valid), None)) is None:
                raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. {advice}")
        try:
            data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{source} is not text in {encoding}: {error}. {advice}") from error
        if (position := data.find(b"\0")) >= 0:
            row = data.count(b"\n", 0, position) + 1
            raise InputError(f"{source} is not plain text: row {row} holds a NUL byte. {advice}")
        return cls(source, data)

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8")
