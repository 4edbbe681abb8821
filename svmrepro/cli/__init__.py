"""The `svmrepro` command. Each import waits until it is needed, so that --help is quick."""

import io
import sys

from svmrepro.cli.arguments import parse_arguments
from svmrepro.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit code.

    Without `argv`, the process is taken to be the command's own, and is set up for timing fits.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # its encoding may lack γ or a user's text
    arguments = parse_arguments(argv)
    try:
        from svmrepro.cli.signals import sigterm_as_ctrl_c
        from svmrepro.runtime.process import prepare_process

        with sigterm_as_ctrl_c():
            if argv is None:
                prepare_process()
            from svmrepro.cli import commands

            return getattr(commands, arguments.command)(arguments)
    except (InputError, OSError) as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt:
        stored = arguments.command in ("run", "reproduce")
        advice = " Finished trials are stored, and resume=true reuses them." if stored else ""
        return _stop(f"interrupted.{advice}", INTERRUPTED)


def _stop(message: str, exit_code: int) -> int:
    from svmrepro.common.text import printable

    print(printable(f"svmrepro: {message}", keep="\n"), file=sys.stderr)
    return exit_code
