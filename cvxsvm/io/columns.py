"""The columns of a table, and their values as numbers or labels."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Vector
from cvxsvm._util.limits import LARGEST_VALUE
from cvxsvm.io.dataset import whole_if_possible
from cvxsvm.io.grid import JOINT, Grid
from cvxsvm.io.numerals import fault, is_missing, looks_numeric
from cvxsvm.io.text import FileError, FilePath, quoted

_ONLY_NUMERALS = re.compile(rf"[-+.0-9eE{JOINT}]*")
_OTHER = {".": ",", ",": "."}
_TRUTHS = {"false": "0", "true": "1"}

# 1,234 and 1.234 are a little over one to some readers, and over a thousand to others.
_EITHER = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_GROUPED = {
    point: re.compile(
        rf"[-+]?[1-9][0-9]{{0,2}}(?:[{other}'’ \u00a0\u202f][0-9]{{3}})+(?:[{point}][0-9]*)?"
    )
    for point, other in _OTHER.items()
}


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers. `grouped`: the other mark may separate thousands."""

    point: str = "."
    grouped: bool = False

    def standard(self, cell: str) -> str:
        """The cell as `float` reads it, if it is a number in this notation."""
        cell = cell.replace("−", "-")
        other = _OTHER[self.point]
        if _GROUPED[self.point].fullmatch(cell) and (self.grouped or other not in cell):
            cell = re.sub(rf"[^-+0-9{self.point}]", "", cell)
        return cell.translate({ord(self.point): ".", ord(other): ","})


@dataclass(frozen=True, eq=False)
class Column:
    path: FilePath
    number: int  # From 1, as in the file.
    name: str
    grid: Grid

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({quoted(self.name)})" if self.name else "")

    @cached_property
    def cells(self) -> list[str]:
        return self.grid.cells(self.number - 1)

    @property
    def _plain_values(self) -> Vector | None:
        return self.grid.plain.values.get(self.number - 1)

    @property
    def is_empty(self) -> bool:
        return self._plain_values is None and not any(self.cells)

    def may_hold(self, mark: str) -> bool:
        return mark in self.joined if self._plain_values is None else mark == self.grid.plain.point

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.cells))

    @cached_property
    def joined(self) -> str:
        return JOINT.join(self.cells)

    @cached_property
    def is_text(self) -> bool:
        """Whether most of its cells are words. A few among numbers are faults in those cells."""
        if self._plain_values is not None:
            return False
        sample = self.cells[:: len(self.cells) // 200 + 1]
        kinds = [looks_numeric(cell) for cell in sample if not is_missing(cell)]
        return 2 * sum(kinds) < len(kinds)

    @property
    def is_boolean(self) -> bool:
        return all(cell.lower() in _TRUTHS for cell in self.distinct)

    def refusal(self, cell: str, cause: str) -> FileError:
        return FileError(self.path, f"{self} {cause}", self.grid.rows[self.cells.index(cell)].line)

    def numbers(self, notation: Notation) -> Vector:
        if self._plain_values is not None and notation.point == self.grid.plain.point:
            return self._plain_values
        text = self.joined
        if notation.point == ",":
            text = text.replace(".", "!").replace(",", ".")
        if _ONLY_NUMERALS.fullmatch(text):
            with suppress(ValueError):
                values = np.array(text.split(JOINT), dtype=np.float64)
                if np.abs(values).max() <= LARGEST_VALUE:
                    return values
        value_of = {cell: self._number(cell, notation) for cell in self.distinct}
        return np.array([value_of[cell] for cell in self.cells])

    def _number(self, cell: str, notation: Notation) -> float:
        if cell.lower() in _TRUTHS and self.is_boolean:
            return float(_TRUTHS[cell.lower()])
        if fault(standard := notation.standard(cell)) is None:
            return float(standard)
        if looks_numeric(cell) and "," in standard:
            raise self.refusal(
                cell,
                f"is {quoted(cell)}, but the decimal mark in this file is '{notation.point}'. "
                "Correct it; or, if it separates thousands, confirm the mark with --decimal.",
            )
        raise self.refusal(cell, fault(standard if looks_numeric(cell) else cell) or "")

    def words(self) -> NDArray[np.str_]:
        """The cells as categories. Two spellings of one word would silently make two."""
        spellings: dict[str, str] = {}
        for cell in self.distinct:
            if is_missing(cell):
                raise self.refusal(cell, fault(cell) or "")
            if len(cell) > 200:  # An array of text is as wide as its longest entry.
                raise self.refusal(cell, f"is {quoted(cell)}: over 200 characters for a category.")
            if (first := spellings.setdefault(_gist(cell), cell)) != cell:
                both = f"{first!a} and {cell!a}"
                raise self.refusal(cell, f"has both {both}. Spell each class one way.")
        return np.array(self.cells)

    def labels(self, notation: Notation) -> NDArray[Any]:
        return self.words() if self.is_text else whole_if_possible(self.numbers(notation))


def _gist(word: str) -> str:
    """A word without its case, spacing and full stop. 'a' and 'A' stay two: they may be glyphs."""
    plain = " ".join(unicodedata.normalize("NFKC", word).split()).strip(".*_'")
    return plain.casefold() if len(plain) > 1 else plain or word


def find_notation(columns: list[Column], separator: str, decimal: str | None) -> Notation:
    """The decimal mark that the first unmistakable number shows. Others are then held to it."""
    if decimal is not None:
        return Notation(decimal, grouped=True)
    if separator != ";" and not any(column.may_hold(",") for column in columns):
        return Notation()
    doubtful = None
    for column, cell in _cells_with_marks(columns):
        marks = re.findall("[.,]", cell)
        if marks[0] != marks[-1] or (len(marks) == 1 and not _EITHER.fullmatch(cell)):
            point, other = marks[-1], _OTHER[marks[-1]]
            both = re.compile(rf"[{other}][0-9]{{3}}[{point}]")  # As in 1,234.5.
            grouped = any(each.may_hold(other) and both.search(each.joined) for each in columns)
            return Notation(point, grouped)
        doubtful = doubtful or (column, cell)
    if doubtful is None:
        return Notation()
    column, cell = doubtful
    raise column.refusal(
        cell,
        f"is {quoted(cell)}, and no number in the file shows whether that mark is decimal or "
        "separates thousands. Give --decimal . or --decimal ,",
    )


def _cells_with_marks(columns: list[Column]) -> Iterator[tuple[Column, str]]:
    for column in columns:
        if "." in column.joined or "," in column.joined:
            for cell in column.cells:
                if ("." in cell or "," in cell) and looks_numeric(cell):
                    yield column, cell
