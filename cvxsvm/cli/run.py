"""`main`: runs one command, and turns each way that it can end into an exit status."""

import io
import json
import os
import re
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import TextIO

from cvxsvm.cli.parser import parse
from cvxsvm.errors import CvxSVMError, NotCertifiedError

PASSED, REFUTED, BAD_INPUT, FAULT = 0, 1, 2, 3
INTERRUPTED, PIPE_CLOSED = 130, 141  # What a shell reports for SIGINT and SIGPIPE.

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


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
        with suppress(OSError):
            _write(sys.stderr, traceback.format_exc())
        return FAULT


def _run(argv: Sequence[str]) -> int:
    try:
        args = parse(argv)
    except SystemExit:  # After --help or --version, which may still be in the buffer.
        _show("")
        return PASSED
    if args.command == "verify":
        return import_module("cvxsvm.verify").main(args.file)
    # Only now, so that --help and a mistyped option need none of the numerical libraries.
    from cvxsvm.cli import pictures

    pictures.require_drawable(args.plot)
    outcome = import_module(f"cvxsvm.cli.commands.{args.command}").run(args)
    _show(f"{json.dumps(outcome.document(), allow_nan=False) if args.json else outcome}\n")
    if outcome.complaint:
        _complain(outcome.complaint, REFUTED)
    if outcome.save is not None:
        outcome.save()
    if args.plot is not None:
        pictures.save(args.plot, outcome.panels())
    return PASSED if outcome.ok else REFUTED


def _show(text: str) -> None:
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CvxSVMError(f"the output cannot be written: {error.strerror}.") from None


def _complain(message: str, status: int) -> int:
    with suppress(OSError):  # The status must still say what happened.
        _write(sys.stderr, f"cvxsvm: {' '.join(message.splitlines())}\n")
    return status


def _write(stream: TextIO | None, text: str) -> None:
    """Control characters are escaped: from a file or its name, they could drive the terminal."""
    if stream is None:  # It was closed before the program started.
        return
    try:
        stream.write(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], text))
        stream.flush()
    except OSError:
        # Python flushes once more on its way out, and would change the status then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
