"""A solver in any language: it is given a folder that states the problem, and prints its answer."""

import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import psutil

from cvxsvm._util.validation import as_number
from cvxsvm.errors import CvxSVMError, InvalidProblemError
from cvxsvm.io.answers import parse_answers
from cvxsvm.io.text import FileError, FilePath, quoted
from cvxsvm.testing.cases import AnyProblem, case_of
from cvxsvm.testing.export import write_problem

TIMEOUT = 30.0  # Seconds. A solver in a scripting language takes a few for the slowest problem.
MAX_OUTPUT = 2**26  # Bytes on either stream: room for the multipliers of two million rows.

_WATCH_SECONDS = 0.01  # How often the size of the output is looked at.
_TAIL_BYTES, _TAIL_LINES = 4000, 20  # Of standard error: enough for a stack trace.


class ProgramError(CvxSVMError):
    """A `Program` gave no answer.

    Args:
        code: "crash", "timeout", "endless_output" or "bad_output".
        sentence: What happened, in words.
        log: The end of what the program wrote to standard error.
    """

    def __init__(self, code: str, sentence: str, log: str = "") -> None:
        super().__init__(code, sentence, log)
        self.code, self.sentence, self.log = code, sentence, log

    def __str__(self) -> str:
        return f"{self.sentence}\n{self.log}".rstrip()


class Program:
    """A command as a solver, which `run_suite`, `shrink` and your own tests can call.

    The command is run without a shell, with one more argument: a folder that holds the problem as
    `export_catalogue` writes it, without the answer or the optimum. It must print a JSON answer and
    exit with status 0, or else the call raises a `ProgramError`. Any process that it leaves behind
    is killed.

    Args:
        command: The program and its arguments, as a list of words.
        timeout: The seconds that it may take for one problem.
    """

    def __init__(self, command: Sequence[FilePath], *, timeout: float = TIMEOUT) -> None:
        if isinstance(command, str) or not isinstance(command, Sequence) or not command:
            raise InvalidProblemError('command must be a list of words, such as ["node", "a.js"].')
        self.command = [os.fspath(word) for word in command]
        self.timeout = as_number(timeout, "timeout", infinite=True)
        _require_runnable(self.command[0])

    def __call__(self, problem: AnyProblem) -> Any:
        """Run the command on one problem, and return its answer.

        Args:
            problem: One of the catalogue's, or any other that the files can state.
        """
        case = case_of(problem)
        # The output goes to files: a pipe would be held open by a child that outlives the program.
        with (
            TemporaryDirectory(prefix="cvxsvm-", ignore_cleanup_errors=True) as parent,
            TemporaryFile() as output,
            TemporaryFile() as log,
        ):
            write_problem(case, folder := Path(parent, case.name))
            try:
                self._run(folder, output, log)
                return _answer_in(output)
            except ProgramError as error:
                raise ProgramError(error.code, error.sentence, _tail(log)) from None

    def _run(self, folder: Path, output: IO[bytes], log: IO[bytes]) -> None:
        with ExitStack() as cleanup:
            with _signals_deferred():
                process = self._start(folder, output, log)
                cleanup.callback(_kill_with_children, process)
            status = self._wait(process, output, log)
        if status < 0:
            reason = f"signal {-status} ({signal.strsignal(-status)})"
            raise ProgramError("crash", f"The program was ended by {reason}.")
        if status > 0:
            raise ProgramError("crash", f"The program exited with status {status}.")

    def _start(self, folder: Path, output: IO[bytes], log: IO[bytes]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*self.command, folder],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            sentence = f"The program could not be started: {error.strerror}."
            raise ProgramError("crash", sentence) from None

    def _wait(self, process: subprocess.Popen[bytes], *streams: IO[bytes]) -> int:
        deadline = time.monotonic() + self.timeout
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_WATCH_SECONDS)
            if max(map(_size, streams)) > MAX_OUTPUT:
                sentence = f"The program printed more than {MAX_OUTPUT >> 20} MiB."
                raise ProgramError("endless_output", sentence)
            if process.returncode is not None:
                return process.returncode
            if time.monotonic() > deadline:
                sentence = f"The program was still running after {self.timeout:g} s."
                raise ProgramError("timeout", sentence)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """A handler that raised while the program was being started would leave it running."""
    in_main = threading.current_thread() is threading.main_thread()  # Only there do they run.
    stops = (it for it in signal.Signals if in_main and it.name in ("SIGINT", "SIGTERM", "SIGHUP"))
    arrived: list[int] = []
    handlers = {
        it: signal.signal(it, lambda number, _: arrived.append(number))
        for it in stops
        if callable(signal.getsignal(it))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in arrived:
            signal.raise_signal(each)


def _require_runnable(name: str) -> None:
    if shutil.which(name) is not None:
        return
    if os.path.isfile(name):
        cure = "Make it executable and give its path, as in ./solver, or name its interpreter first"
    elif len(name.split()) > 1:
        cure = "No shell is used, so give the program and each argument as a word of its own"
    else:
        cure = "Give its path, or a name that is on the PATH"
    raise InvalidProblemError(f"{name!r} is not a program that can be run. {cure}.")


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """The tree has the children that left the group, and the group those that lost their parent."""
    children = []
    if process.poll() is None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
    if os.name == "posix":
        with suppress(OSError):  # The group is empty.
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    process.wait()


def _size(stream: IO[bytes]) -> int:
    return os.fstat(stream.fileno()).st_size


def _tail(log: IO[bytes]) -> str:
    log.seek(max(_size(log) - _TAIL_BYTES, 0))
    lines = log.read(_TAIL_BYTES).decode(errors="replace").splitlines()
    return "\n".join([line for line in lines if line.strip()][-_TAIL_LINES:])


def _answer_in(output: IO[bytes]) -> Any:
    output.seek(0)
    text = output.read(MAX_OUTPUT).decode("utf-8-sig", "replace").strip()
    if not text:
        raise ProgramError("bad_output", "The program printed nothing on standard output.")
    try:
        return parse_answers("standard output", text)
    except FileError as error:
        sentence = f"The program printed {quoted(text)}, and {error.cause}"
        if not (text.startswith("{") and text.endswith("}")):
            sentence += " Print only the answer on standard output, and the rest on standard error."
        raise ProgramError("bad_output", sentence) from None
