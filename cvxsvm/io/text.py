"""Text files, plain or compressed, and the error that points into one."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from cvxsvm._util.limits import require_memory
from cvxsvm.errors import InvalidProblemError, TooLargeError
from cvxsvm.io.other_formats import other_than_text

type FilePath = str | os.PathLike[str]

MAX_TEXT = 2**30  # Characters in one file, after decompression.

# Real data compress some tens of times. A file may exceed this ratio only while its text is small.
_EXPANSION, _SMALL_TEXT = 200, 2**26

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

# By the end of its name: what a file that is not text is, and what opens it.
_NOT_TEXT = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), ("a workbook", "Excel or LibreOffice")),
    **dict.fromkeys((".npy", ".npz"), ("a NumPy file", "numpy.load or scipy.sparse.load_npz")),
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), ("a pickle", "Python, if you trust it,")),
    **dict.fromkeys((".parquet", ".feather"), ("an Arrow table", "pandas")),
    **dict.fromkeys((".h5", ".hdf5"), ("an HDF5 file", "h5py")),
    **dict.fromkeys((".rds", ".rda", ".rdata"), ("an R file", "R")),
    **dict.fromkeys((".zip", ".tar", ".tgz", ".7z"), ("an archive", "an archiver")),
    ".mat": ("a MATLAB file", "MATLAB or scipy.io.loadmat"),
}


class FileError(InvalidProblemError):
    """A file cannot be read or written, or does not say one clear thing.

    Args:
        path: the file.
        cause: what is wrong, and the cure.
        line: where, counted from 1.
    """

    def __init__(self, path: FilePath, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = path, cause, line

    def __str__(self) -> str:
        place = f", line {self.line}" if self.line else ""
        return f"{os.fspath(self.path)}{place}: {self.cause}"


def read_text(path: FilePath, encoding: str | None = None) -> str:
    r"""The text of a file, without a byte-order mark and with every line ending as "\n".

    A name that ends in .gz, .bz2 or .xz is decompressed. The encoding is UTF-8 unless named.

    Args:
        path: the file.
        encoding: of the text. By default UTF-8.
    """
    pieces, size = [], 0
    try:
        _require_room(path, os.path.getsize(path))
        with open(path, "rb") as stored, _as_text(stored, "rt", encoding or "utf-8") as file:
            while piece := file.read(2**22):
                if "\0" in piece:
                    raise UnicodeError
                pieces.append(piece)
                _require_room(path, size := size + len(piece))
                if size > _SMALL_TEXT and stored.seekable() and size > _EXPANSION * stored.tell():
                    raise TooLargeError(
                        f"{os.fspath(path)} expands more than {_EXPANSION} times, which is the "
                        "limit for a compressed file. If it does hold data, decompress it first."
                    )
    except UnicodeError:
        refuse_by_name(path, _NOT_TEXT)
        if os.path.isfile(path):  # A pipe cannot be read again.
            with open(path, "rb") as stored:
                if known := other_than_text(stored.read(8)):
                    raise FileError(path, known) from None
        option = ", or give --encoding: utf-16 for those, cp1252 for Excel's CSV" * bool(encoding)
        raise FileError(
            path,
            f"this is not {encoding or 'utf-8'} text. PowerShell's > and Excel's \"Unicode Text\" "
            f"write UTF-16. Save it as UTF-8{option}. A compressed file's name must end in .gz, "
            ".bz2 or .xz.",
        ) from None
    except LookupError:
        raise FileError(path, f"there is no text encoding called {encoding!r}.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"the file is damaged or cut short ({error})"
        raise FileError(path, f"{cause}.") from None
    return "".join(pieces).removeprefix("\ufeff")


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8, compressed as the name says. If that fails, an existing file stays whole."""

    def write(place: FilePath) -> None:
        with open(place, "wb") as stored, _as_text(stored, "wt", "utf-8") as file:
            file.write(text)

    try:
        target = Path(os.path.realpath(path))  # A link stays a link.
        if os.path.exists(path) and not target.is_file():
            return write(path)  # A pipe or a device cannot be replaced.
        with TemporaryDirectory(prefix=".cvxsvm-", dir=target.parent) as folder:
            write(draft := Path(folder, Path(path).name))
            if target.exists():
                open(target, "ab").close()  # Renaming would get round a file's write protection.
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}.") from None


def refuse_by_name(path: FilePath, kinds: dict[str, tuple[str, str]]) -> None:
    name = Path(os.fspath(path).lower())
    if kind := kinds.get(Path(name.stem).suffix if name.suffix in _OPENERS else name.suffix):
        cure = f"Open it with {kind[1]} and save it as CSV text."
        raise FileError(path, f"this is {kind[0]}, which is not read. {cure}") from None


def quoted(text: str) -> str:
    """A piece of a file, made short and printable for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _as_text(stored: BinaryIO, mode: str, encoding: str) -> Any:
    if opener := _OPENERS.get(Path(stored.name).suffix.lower()):
        return opener(stored, mode, encoding=encoding)
    return io.TextIOWrapper(stored, encoding)


def _require_room(path: FilePath, size: int) -> None:
    if size > MAX_TEXT:
        raise TooLargeError(
            f"{os.fspath(path)} holds more than {MAX_TEXT / 2**30:g} GiB of text, which is the "
            "limit. Use a sample of its rows."
        )
    require_memory(6 * size, f"Reading {os.fspath(path)}", "Use a sample of its rows.")
