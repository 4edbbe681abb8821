"""The `svmrepro` command."""

import sys

from svmrepro.cli.arguments import parse_arguments
from svmrepro.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def main(argv: list[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = parse_arguments(argv)
    try:
        # Imported late: the numerical libraries take seconds, which --help should not wait for.
        from svmrepro.cli import commands

        return getattr(commands, arguments.command)(arguments)
    except (InputError, OSError) as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt:
        return _stop(
            "interrupted. Finished trials are stored, and resume=true reuses them.", INTERRUPTED
        )


def _stop(message: str, exit_code: int) -> int:
    print(f"svmrepro: {message}", file=sys.stderr)
    return exit_code
