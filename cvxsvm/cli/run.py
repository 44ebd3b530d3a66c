"""`main`: runs one command, and turns each way that it can end into an exit status."""

import io
import json
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from cvxsvm.cli.parser import build_parser, with_option_files
from cvxsvm.errors import CvxSVMError, NotCertifiedError

PASSED, REFUTED, BAD_INPUT, FAULT = 0, 1, 2, 3
INTERRUPTED, PIPE_CLOSED = 130, 141  # What a shell reports for SIGINT and SIGPIPE.


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except NotCertifiedError as error:
        return _complain(str(error), REFUTED)
    except CvxSVMError as error:
        return _complain(str(error), BAD_INPUT)
    except MemoryError:
        return _complain("out of memory. Use fewer rows or features.", BAD_INPUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception:
        # Left alone, Python would exit with 1, which says that an answer was refuted.
        traceback.print_exc()
        return FAULT


def _run(argv: Sequence[str]) -> int:
    try:
        args = build_parser().parse_args(with_option_files(argv))
    except SystemExit:  # After --help or --version, which may still be in the buffer.
        _show("")
        return PASSED
    # Only now, so that --help and a mistyped option need none of the numerical libraries.
    from cvxsvm.cli import pictures

    pictures.require_drawable(args.plot)
    outcome = import_module(f"cvxsvm.cli.commands.{args.command}").run(args)
    _show(f"{json.dumps(outcome.document(), allow_nan=False) if args.json else outcome}\n")
    if outcome.complaint:
        _complain(outcome.complaint, REFUTED)
    if args.plot is not None:
        pictures.save(args.plot, outcome.panels())
    return PASSED if outcome.ok else REFUTED


def _show(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python flushes once more on its way out, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise CvxSVMError(f"the output cannot be written: {error.strerror}.") from None


def _complain(message: str, status: int) -> int:
    print("cvxsvm:", *message.splitlines(), file=sys.stderr)
    return status
