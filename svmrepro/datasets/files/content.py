"""Opens a file, unpacks it within the size limits, and decodes its text."""

import dataclasses
import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from svmrepro.common.text import count, listing
from svmrepro.datasets.samples import Reading
from svmrepro.errors import InputError
from svmrepro.runtime.memory import require_memory

MAX_BYTES = 2**32
MAX_EXPANSION = 500
# Up to this unpacked size, a file may have any compression ratio.
_SMALL = 2**24
_BLOCK = 2**18
_WORKBOOK_PARTS = ("xl/", "META-INF/")
_NAME_IT = (
    "Save it as CSV or .xlsx, or name its encoding, as in dataset.encoding=cp1250 or "
    "dataset.encoding=utf-16-le."
)
_ADDED_BY_MACOS = ("__MACOSX/", ".DS_Store")


@dataclass(frozen=True)
class Content:
    """A file's unpacked bytes. They stay on disk, so that memory holds only the table."""

    source: str
    file: IO[bytes]
    packed_size: int
    files: ExitStack  # closes `file` and any temporary file

    @classmethod
    def open(cls, key: str, typed: str, files: ExitStack) -> "Content":
        """Open the file that this key names."""
        from xopen import xopen

        try:
            path = Path(typed).expanduser()
            file = files.enter_context(path.open("rb"))
            file.raw.name = ""  # type: ignore[attr-defined]  # Hides the suffix from xopen.
            content = cls(path.name, file, path.stat().st_size or MAX_BYTES, files)
            content.check_size(path.stat().st_size)
            if (stream := xopen(file, "rb", threads=0)) is not file or not file.seekable():
                content = content._copied(stream)
            return content._unzipped() if content.start().startswith(b"PK\x03\x04") else content
        except FileNotFoundError as error:
            raise InputError(f"There is no file {typed}. Check {key}.") from error
        except InputError:
            raise
        except Exception as error:
            # Each unpacker has errors of its own.
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read {typed}: {reason}. Check {key}.") from error

    def rewound(self) -> IO[bytes]:
        # Open a new handle, since the old one's buffer does not know what other readers have read.
        file = open(self.file.fileno(), "rb", closefd=False)  # noqa: SIM115
        file.seek(0)
        return self.files.enter_context(file)

    def start(self) -> bytes:
        return self.rewound().read(5)

    def temporary(self) -> IO[bytes]:
        return self.files.enter_context(tempfile.TemporaryFile())

    def check_size(self, unpacked: int) -> None:
        way_out = "Give dataset.path a sample of its rows."
        if unpacked > MAX_BYTES:
            limit = f"the limit of {MAX_BYTES // 2**30} GiB"
            raise InputError(f"{self.source} holds more than {limit}. {way_out}")
        if unpacked > max(_SMALL, MAX_EXPANSION * self.packed_size):
            raise InputError(
                f"{self.source} unpacks to more than the limit of {MAX_EXPANSION} times its size. "
                "If it does hold data, give dataset.path the unpacked text."
            )
        # Reading takes up to about eight bytes, or one float, for each byte of text.
        require_memory(unpacked, f"Reading {self.source}", way_out)

    def _copied(self, stream: IO[bytes]) -> "Content":
        copy = self.temporary()
        with stream:
            for block in blocks(stream):
                self.check_size(copy.tell() + len(block))
                copy.write(block)
        copy.flush()
        return dataclasses.replace(self, file=copy)

    def _unzipped(self) -> "Content":
        # A damaged archive is most often a workbook, whose reader says what is wrong.
        if not zipfile.is_zipfile(self.rewound()):
            return self
        with zipfile.ZipFile(self.rewound()) as archive:
            names = [part.filename for part in archive.infolist() if not part.is_dir()]
            if any(name.startswith(_WORKBOOK_PARTS) for name in names):
                return self
            names = [name for name in names if not any(n in name for n in _ADDED_BY_MACOS)]
            if len(names) != 1:
                raise InputError(
                    f"{self.source} holds {count(len(names), 'file')} ({listing(names)}), but a "
                    "zip archive must hold one. Unpack it, and name the file with the data."
                )
            return self._copied(archive.open(names[0]))


@dataclass(frozen=True)
class Text:
    """A text file in UTF-8. `n_lines` leaves out the blank lines at its end."""

    content: Content
    n_lines: int

    @classmethod
    def decode(cls, content: Content, reading: Reading) -> "Text":
        source, encoding = content.source, reading.settings.encoding
        # ASCII needs no decoding, and says nothing of the encoding.
        unusual = b"".join(block for block in blocks(content.rewound()) if not block.isascii())
        if unusual and encoding is None:
            from bs4 import UnicodeDammit

            likely = ["utf-8", reading.precedent.encoding or "cp1252"]
            encoding = UnicodeDammit(unusual, user_encodings=likely).original_encoding or "utf-8"
            if encoding != "utf-8":
                reading.notes.append(f"{source} is read as {encoding}; see dataset.encoding.")
        if encoding:
            try:
                text = io.TextIOWrapper(content.rewound(), encoding)
                copy = content.temporary()
                copy.write(text.read(1).removeprefix("\ufeff").encode())
                copy.writelines(block.encode() for block in blocks(text))
                copy.flush()
            except (UnicodeError, LookupError) as error:
                raise InputError(
                    f"{source} is not text in {encoding}: {error}. {_NAME_IT}"
                ) from error
            content = dataclasses.replace(content, file=copy)
        return cls(content, _count_lines(content))

    @property
    def source(self) -> str:
        return self.content.source

    def lines(self) -> IO[str]:
        """The text from its start. The stream of an earlier call must not be used afterwards."""
        return io.TextIOWrapper(self.content.rewound(), "utf-8")


def _count_lines(content: Content) -> int:
    n_breaks = n_lines = 0
    for block in blocks(content.rewound()):
        end = b"\n" if b"\n" in block else b"\r"
        if (position := block.find(b"\0")) >= 0:
            row = n_breaks + block.count(end, 0, position) + 1
            raise InputError(
                f"{content.source} is not text: row {row} holds a NUL byte. {_NAME_IT}"
            )
        # Several times faster than bytes.count.
        n_breaks += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(end)))
        if filled := len(block.rstrip()):
            n_lines = n_breaks - block.count(end, filled) + 1
    if not n_lines:
        raise InputError(f"{content.source} is empty. Check dataset.path and dataset.test_path.")
    return n_lines


def blocks(stream: IO) -> Iterator:
    while block := stream.read(_BLOCK):
        yield block
