"""From the text of a table to its cells: finds the separator, and leaves out what is blank."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile
from typing import NamedTuple

from cvxsvm._util.limits import require_memory
from cvxsvm.io.grid import JOINT, Row
from cvxsvm.io.numerals import looks_numeric
from cvxsvm.io.text import FileError, FilePath

# On a tie the first wins: a comma also occurs inside numbers, and a space inside anything.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_BYTES_PER_CELL, _BYTES_PER_LINE = 100, 300  # When every column is read with care.
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 100, 2**16

# "#N/A" and "#3" are cells.
_COMMENT = re.compile(r"\s*(#+(\s|$)|%\s|//\s)")
_FILLED = re.compile(rf"[^\s{JOINT}]")


class Cells(NamedTuple):
    """`comment` is the last comment line above the rows, where NumPy writes a header."""

    separator: str
    rows: list[Row]
    comment: Row | None


def split_cells(path: FilePath, text: str) -> Cells:
    lines = text.split("\n")
    separator = _find_separator(path, lines)
    size = _BYTES_PER_CELL * text.count(separator) + _BYTES_PER_LINE * len(lines)
    require_memory(size, f"Reading {path}", "Use a sample of its rows, or svmlight text.")
    rows = list(_rows(path, lines, separator))
    comment = None
    for number, line in enumerate(lines[: rows[0].line], 1):
        if mark := _COMMENT.match(line):
            comment = Row(number, line[mark.end() :].replace('"', "").replace(separator, JOINT))
    return Cells(separator, rows, comment)


def _find_separator(path: FilePath, lines: list[str]) -> str:
    """Of those that split most rows, the one whose cells make the most sense."""
    scores = {}
    for separator in SEPARATORS:
        sample, size = [], 0
        with suppress(FileError):  # Quotes that are misplaced for this separator.
            for row in islice(_rows(path, lines, separator, strict=False), _SAMPLE_ROWS):
                sample.append([cell.strip() for cell in row.text.split(JOINT, 200)[:200]])
                if (size := size + len(row.text)) > _SAMPLE_CHARACTERS:
                    break
        split = [cells for cells in sample if len(cells) > 1]
        if split and 2 * len(split) >= len(sample):
            senses = [_sense(cell, separator) for cells in split for cell in cells if cell]
            scores[separator] = sum(senses) / max(len(senses), 1)
    if not scores:
        raise FileError(
            path,
            "this is neither a table with two or more columns nor svmlight text, whose lines read "
            "'+1 1:0.5 3:2'.",
        )
    return max(scores, key=scores.__getitem__)


def _sense(cell: str, separator: str) -> int:
    """+1 for a number, −1 for a cell such as "5;a" that a rarer separator would have split."""
    rarer = takewhile(lambda other: other != separator, SEPARATORS)
    return 1 if looks_numeric(cell) else -any(other in cell for other in rarer)


def _rows(path: FilePath, lines: list[str], separator: str, strict: bool = True) -> Iterator[Row]:
    """The rows that hold anything, each with the line on which it starts."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if _COMMENT.match(line) or (line.startswith("#") and separator not in line):
            continue
        if separator == " ":
            line = " ".join(line.split())
        if '"' in line:
            # A quoted cell may go on over the next lines.
            ended = (text + "\n" for _, text in chain([(number, line.rstrip(" "))], numbered))
            reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
            try:
                text = JOINT.join(next(reader))
            except csv.Error:
                cause = "a quotation mark is unmatched or misplaced. Inside quotes, double it."
                raise FileError(path, cause, number) from None
        else:
            text = line.replace(separator, JOINT)
        if _FILLED.search(text):
            yield Row(number, text)
