"""A file that holds another library's model or an answer, before its format is known."""

import os
from dataclasses import dataclass
from functools import cached_property

from cvxsvm.io.text import FileError, FilePath, read_text

_HEAD = 1024  # Bytes. Formats make themselves known well before this.


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A file that may hold a model. Its text is read at most once, so it may be a pipe.

    Args:
        path: where it is.
    """

    path: FilePath

    @cached_property
    def head(self) -> bytes:
        """The first bytes as stored, to tell a binary format by. A pipe shows none."""
        if not (os.path.isfile(self.path) and os.access(self.path, os.R_OK)):
            return b""
        with open(self.path, "rb") as file:
            return file.read(_HEAD)

    @property
    def text(self) -> str:
        """All of it, decompressed if its name says so. It raises `FileError` unless it is UTF-8."""
        if isinstance(self._text, FileError):
            raise self._text
        return self._text

    @cached_property
    def _text(self) -> str | FileError:
        try:
            return read_text(self.path)
        except FileError as error:
            if "text." not in error.cause:
                return error
            return FileError(
                self.path,
                "this is neither an ONNX model nor UTF-8 text, as a LIBSVM, LIBLINEAR or OpenCV "
                "model or a JSON answer is. If it is UTF-16, as PowerShell's > writes, save it as "
                "UTF-8. A pickled estimator is never loaded here: load it yourself, and pass the "
                "object to check_model.",
            )
