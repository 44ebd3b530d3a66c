"""The cells of a table, kept as one text. A Python string for each would be ten times slower."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.limits import LARGEST_VALUE
from cvxsvm.io.numerals import looks_numeric

JOINT = "\0"  # Stands between cells. `read_text` refuses a file that holds it.


class Row:
    __slots__ = ("line", "text", "width")

    def __init__(self, line: int, text: str) -> None:
        self.line, self.text, self.width = line, text, text.count(JOINT) + 1

    @property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.text.split(JOINT)]


class PlainColumns(NamedTuple):
    """The columns, by position, that hold nothing but decimal numbers with this `point`."""

    point: str
    values: dict[int, Vector]


class Grid:
    """Rows of one width."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.width = rows[0].width

    @cached_property
    def _text(self) -> str:
        return JOINT.join(["", *(row.text for row in self.rows), ""])

    @cached_property
    def _joints(self) -> np.ndarray:
        one_byte_each = self._text.encode("ascii", "replace")
        return np.flatnonzero(np.frombuffer(one_byte_each, np.uint8) == ord(JOINT))

    def cells(self, j: int) -> list[str]:
        text, joints, width = self._text, self._joints, self.width
        spans = zip((joints[j:-1:width] + 1).tolist(), joints[j + 1 :: width].tolist(), strict=True)
        return [text[start:end].strip() for start, end in spans]

    @cached_property
    def plain(self) -> PlainColumns:
        """Read all numeric columns at once. One irregular cell leaves each to be read with care."""
        numeric = [j for j, cell in enumerate(self.rows[-1].cells) if looks_numeric(cell)]
        for point in ".," if numeric else "":
            texts = (row.text for row in self.rows)
            if point == ",":
                texts = (text.replace(".", "!").replace(",", ".") for text in texts)
            with suppress(ValueError):
                table = np.loadtxt(texts, delimiter=JOINT, comments=None, usecols=numeric, ndmin=2)
                if np.abs(table).max() <= LARGEST_VALUE:  # False for NaN.
                    return PlainColumns(point, dict(zip(numeric, table.T, strict=True)))
        return PlainColumns(".", {})
