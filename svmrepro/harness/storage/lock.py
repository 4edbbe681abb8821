"""The lock that keeps a second command out of an output folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from svmrepro.errors import InputError

_LOCK = ".svmrepro.lock"


@contextmanager
def lock_folder(folder: Path) -> Iterator[bool]:
    """Create the folder and lock it. Yields whether its file system has locks.

    The operating system ends the lock with its process, so a file that is left over means nothing.
    A new folder that stays empty is removed again.
    """
    path = folder.absolute() / _LOCK
    with ExitStack() as held:
        try:
            for new in [parent for parent in reversed(path.parents) if not parent.exists()]:
                held.callback(_remove, new)
            has_locks = None
            # Retry if another command removes the file between our opening it and locking it.
            while has_locks is None:
                folder.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    file = held.enter_context(path.open("ab"))
                    locked = _try_lock(file, folder)
                    if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                        has_locks = locked
        except OSError as error:
            raise InputError(
                f"Cannot write to the folder {folder}: {error.strerror}. Choose another output."
            ) from error
        held.callback(_remove, path)
        yield has_locks


def in_use(folder: Path) -> InputError:
    return InputError(f"Another run is using {folder}. Wait for it, or choose another output.")


def _try_lock(file: BinaryIO, folder: Path) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError) as error:
        raise in_use(folder) from error
    except OSError:
        return False
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.rmdir() if path.is_dir() else path.unlink()
