"""The `svmrepro` command."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from svmrepro.cli.arguments import parse_arguments
from svmrepro.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = parse_arguments(argv)
    try:
        with _sigterm_as_ctrl_c():
            # Imported late: the numerical libraries take seconds, which --help should not wait for.
            from svmrepro.cli import commands

            return getattr(commands, arguments.command)(arguments)
    except (InputError, OSError) as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt:
        stored = arguments.command in ("run", "reproduce")
        advice = " Finished trials are stored, and resume=true reuses them." if stored else ""
        return _stop(f"interrupted.{advice}", INTERRUPTED)


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _stop(message: str, exit_code: int) -> int:
    print(f"svmrepro: {message}", file=sys.stderr)
    return exit_code
