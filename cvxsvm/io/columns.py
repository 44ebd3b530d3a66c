"""The columns of a table, and their values as numbers or labels."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Vector
from cvxsvm._util.limits import LARGEST_VALUE
from cvxsvm.io.dataset import whole_if_possible
from cvxsvm.io.layout import JOINT, MARKS, Layout, Row
from cvxsvm.io.numerals import fault, is_missing, looks_numeric
from cvxsvm.io.text import FileError, FilePath, quoted

_ONLY_NUMERALS = re.compile(rf"[-+.,0-9eE{JOINT}]*")
_OTHER = {".": ",", ",": "."}
_TRUTHS = {"false": "0", "true": "1"}
_LONGEST_WORD = 200  # An array of text is as wide as its longest entry.
_SAMPLE_CELLS = 200  # Enough to tell words from numbers.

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
    joined: str  # Its cells as one text, which is smaller and quicker to search than a list.
    rows: list[Row]

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({quoted(self.name)})" if self.name else "")

    @property
    def key(self) -> str:
        """The name without its case, and without a mark that makes the header a comment."""
        return self.name.lower().lstrip(MARKS) or self.name

    @cached_property
    def cells(self) -> list[str]:
        return self.joined.split(JOINT)

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.cells))

    @cached_property
    def _bare_values(self) -> Vector | None:
        """The values, if each cell is a usable number in which any mark is decimal."""
        if _ONLY_NUMERALS.fullmatch(self.joined):
            with suppress(ValueError):
                values = np.array(self.joined.replace(",", ".").split(JOINT), dtype=np.float64)
                return values if np.abs(values).max() <= LARGEST_VALUE else None
        return None

    @cached_property
    def is_text(self) -> bool:
        """Whether most of its cells are words. A few among numbers are faults in those cells."""
        if self._bare_values is not None:
            return False
        sample = self.cells[:: len(self.cells) // _SAMPLE_CELLS + 1]
        kinds = [looks_numeric(cell) for cell in sample if not is_missing(cell)]
        return 2 * sum(kinds) < len(kinds)

    @property
    def is_boolean(self) -> bool:
        return all(cell.lower() in _TRUTHS for cell in self.distinct)

    def refusal(self, cell: str, cause: str) -> FileError:
        return FileError(self.path, f"{self} {cause}", self.rows[self.cells.index(cell)].line)

    def numbers(self, notation: Notation) -> Vector:
        if self._bare_values is not None and _OTHER[notation.point] not in self.joined:
            return self._bare_values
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

    def labels(self, notation: Notation) -> NDArray[Any]:
        if not self.is_text:
            return whole_if_possible(self.numbers(notation))
        spellings: dict[str, str] = {}  # Two spellings of one word would silently make two classes.
        for cell in self.distinct:
            if is_missing(cell):
                raise self.refusal(cell, fault(cell) or "")
            if len(cell) > _LONGEST_WORD:
                cause = f"is {quoted(cell)}: over {_LONGEST_WORD} characters for a category."
                raise self.refusal(cell, cause)
            if (first := spellings.setdefault(_gist(cell), cell)) != cell:
                both = f"{first!a} and {cell!a}"
                raise self.refusal(cell, f"has both {both}. Spell each class one way.")
        return np.array(self.cells)


def _gist(word: str) -> str:
    """A word without its case, spacing and full stop. 'a' and 'A' stay two: they may be glyphs."""
    plain = " ".join(unicodedata.normalize("NFKC", word).split()).strip(".*_'")
    return plain.casefold() if len(plain) > 1 else plain or word


def find_columns(path: FilePath, layout: Layout) -> list[Column]:
    """Those that hold anything. A spreadsheet saves the empty ones beside a table too."""
    rows, width = layout.data, layout.data[0].width
    names = layout.header.cells if layout.header else [""] * width
    cells = JOINT.join(row.text for row in rows).split(JOINT)
    texts = (JOINT.join(map(str.strip, cells[j::width])) for j in range(width))
    columns = [Column(path, j + 1, names[j], text, rows) for j, text in enumerate(texts)]
    return [column for column in columns if column.name or column.joined.strip(JOINT)]


def find_notation(columns: list[Column], separator: str, decimal: str | None) -> Notation:
    """The decimal mark that the first unmistakable number shows. Others are then held to it."""
    if decimal is not None:
        return Notation(decimal, grouped=True)
    if separator != ";" and not any("," in column.joined for column in columns):
        return Notation()
    doubtful = None
    for column in (each for each in columns if "." in each.joined or "," in each.joined):
        for cell in column.cells:
            if not ((marks := re.findall("[.,]", cell)) and looks_numeric(cell)):
                continue
            if marks[0] != marks[-1] or (len(marks) == 1 and not _EITHER.fullmatch(cell)):
                point, other = marks[-1], _OTHER[marks[-1]]
                both = re.compile(rf"[{other}][0-9]{{3}}[{point}]")  # As in 1,234.5.
                return Notation(point, any(both.search(each.joined) for each in columns))
            doubtful = doubtful or (column, cell)
    if doubtful is None:
        return Notation()
    column, cell = doubtful
    raise column.refusal(
        cell,
        f"is {quoted(cell)}, and no number in the file shows whether that mark is decimal or "
        "separates thousands. Give --decimal . or --decimal ,",
    )
