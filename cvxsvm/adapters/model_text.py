"""What LIBSVM's and LIBLINEAR's model files share: lines of `key values`, a marker, then rows."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.io.model_file import ModelFile
from cvxsvm.io.numerals import fault, to_number
from cvxsvm.io.text import FileError, FilePath, quoted

Line = tuple[int, list[str]]  # Its number in the file, and its words.

FLAGS = {"C": "-c", "nu": "-n", "epsilon": "-p", "class_weight": "-w"}  # Of both trainers.

_NAN_AND_INFINITY = re.compile(r"(?ai)([-+]?(?:nan|inf))(?:inity|\([a-z]*\))?")  # As C prints them.


def starts_with(word: str, file: ModelFile) -> bool:
    return bool(re.match(rf"\s*{word}(?!\S)", file.text))


def read_lines(file: ModelFile) -> list[Line]:
    """The lines that are not blank."""
    path, text = file.path, file.text
    lines = [(k, words) for k, line in enumerate(text.split("\n"), 1) if (words := line.split())]
    if not text[-1].isspace():  # Both libraries write a space and a line end after the last number.
        raise FileError(
            path,
            f"the file stops at {quoted(lines[-1][1][-1])} with no line end, so it may be cut "
            "short. Save the model again or, if the line is whole, end it.",
            lines[-1][0],
        )
    return lines


@dataclass(frozen=True, eq=False)
class ModelText:
    path: FilePath
    header: dict[str, Line]
    marker_line: int
    body: list[Line]

    @staticmethod
    def split(path: FilePath, lines: list[Line], keys: Collection[str], marker: str) -> ModelText:
        header: dict[str, Line] = {}
        for position, (number, (key, *values)) in enumerate(lines):
            if key == marker and not values:
                return ModelText(path, header, number, lines[position + 1 :])
            if key not in keys:
                cause = f"expected a header line or {marker!r} alone, but found {quoted(key)}."
                raise FileError(path, cause, number)
            if key in header:
                raise FileError(path, f"{key} was given on line {header[key][0]} already.", number)
            header[key] = (number, values)
        raise FileError(path, f"the file is cut short: it has no {marker!r} line.", lines[-1][0])

    def error(self, key: str, cause: str) -> FileError:
        return FileError(self.path, cause, self.header[key][0])

    def words(self, key: str, count: int) -> list[str]:
        if key not in self.header:
            raise FileError(self.path, f"the header ends without a {key} line.", self.marker_line)
        if len(words := self.header[key][1]) != count:
            raise self.error(key, f"{key} has {len(words):,} values, where {count:,} are needed.")
        return words

    def choice(self, key: str, choices: Collection[str]) -> str:
        if (word := self.words(key, 1)[0]) not in choices:
            raise self.error(key, f"{key} is {quoted(word)}, not one of {', '.join(choices)}.")
        return word

    def numbers(self, key: str, count: int) -> Vector:
        """Settings, which must be finite."""
        for word in (words := self.words(key, count)):
            if cause := fault(word):
                raise self.error(key, f"{key} {cause.partition('. ')[0].removesuffix('.')}.")
        return np.array([float(word) for word in words])

    def rho(self, count: int) -> Vector:
        return np.array(self.results(self.words("rho", count), "rho", self.header["rho"][0]))

    def number(self, key: str) -> float:
        return float(self.numbers(key, 1)[0])

    def integers(self, key: str, count: int, least: int = 0) -> list[int]:
        values = self.numbers(key, count)
        if (bad := (values != np.floor(values)) | (values < least) | (values >= 2**31)).any():
            cause = f"{key} needs whole numbers from {least} to 2³¹, not {values[bad][0]:.12g}."
            raise self.error(key, cause)
        return [int(value) for value in values]

    def integer(self, key: str, least: int = 0) -> int:
        return self.integers(key, 1, least)[0]

    def labels(self) -> list[int]:
        labels = self.integers("label", self.integer("nr_class", 2), -(2**31))
        if len(set(labels)) < len(labels):
            raise self.error("label", "a label occurs twice.")
        return labels

    def place(self, key: str) -> str:
        """How a message about this header line begins."""
        return str(self.error(key, "")) if key in self.header else ""

    def results(self, words: list[str], name: str, line: int) -> list[float]:
        """What the fit found. NaN or infinity is a failed fit, for the check to judge."""
        values = []
        for word in words:
            if special := _NAN_AND_INFINITY.fullmatch(word):
                values.append(float(special[1]))
            elif math.isnan(value := to_number(word)):
                raise FileError(
                    self.path, f"{name} is {quoted(word)}, which is not a number.", line
                )
            else:
                values.append(value)
        return values

    def require_rows(self, count: int, noun: str) -> None:
        if len(self.body) > count:
            cause = f"the header promises {count:,} {noun}, and this line is one more."
            raise FileError(self.path, cause, self.body[count][0])
        if len(self.body) < count:
            cause = f"the file is cut short: it has {len(self.body):,} of its {count:,} {noun}."
            raise FileError(self.path, cause, self.body[-1][0] if self.body else self.marker_line)
