"""The `svmrepro` command. Each import waits until it is needed, so that --help is quick."""

import io
import signal
import sys
import threading
from importlib import import_module

from svmrepro.cli.arguments import parse_arguments
from svmrepro.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130
# Each command is a function with the command's name, which takes the options as keywords. Its
# module has that name too, unless it is listed here.
_MODULES = {"run": "commands", "reproduce": "commands", "report": "actions", "verify": "actions"}


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit code.

    Without `argv`, the process is taken to be the command's own, and is set up for timing fits.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # its encoding may lack γ or a user's text
    options = vars(parse_arguments(argv))
    command = options.pop("command")
    # A job scheduler stops a command with SIGTERM. Only the main thread may handle a signal.
    is_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        if argv is None:
            from svmrepro.runtime.process import prepare_process

            prepare_process()
        module = import_module(f"svmrepro.cli.{_MODULES.get(command, command)}")
        return getattr(module, command)(**options)
    except (InputError, OSError) as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt:
        stored = command in ("run", "reproduce")
        advice = " Finished trials are stored, and resume=true reuses them." if stored else ""
        return _stop(f"interrupted.{advice}", INTERRUPTED)
    finally:
        if is_main:
            signal.signal(signal.SIGTERM, before)


def _stop(message: str, exit_code: int) -> int:
    from svmrepro.common.text import printable

    print(printable(f"svmrepro: {message}", keep="\n"), file=sys.stderr)
    return exit_code
