"""From the text of a table to its header and its rows of data.

A line is left out only if it cannot be a row, so that a damaged row is refused, not skipped.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise, takewhile
from typing import NamedTuple

from cvxsvm._util.limits import require_memory
from cvxsvm.io.dataset import counted
from cvxsvm.io.numerals import is_infinite, is_missing, looks_numeric
from cvxsvm.io.text import FileError, FilePath, quoted

# On a tie the first wins: a comma also occurs inside numbers, and a space inside anything.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
LABEL_NAMES = ("label", "labels", "class", "target", "outcome", "y")
JOINT = "\0"  # Stands between cells. `read_text` refuses a file that holds it.
MARKS = "#%/ "  # What a comment starts with.

_BYTES_PER_CELL, _BYTES_PER_LINE = 100, 300
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 100, 2**16  # Enough to outvote a title, and quick to test.
_FILLED = re.compile(rf"[^\s{JOINT}]")
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum):?")


class Row:
    __slots__ = ("is_comment", "line", "text", "width")

    def __init__(self, line: int, text: str, is_comment: bool = False) -> None:
        self.line, self.text, self.is_comment = line, text, is_comment
        self.width = text.count(JOINT) + 1

    @property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.text.split(JOINT)]


class Layout(NamedTuple):
    """Each line that holds anything is in one part. The header is as wide as the rows of `data`."""

    separator: str
    header: Row | None
    data: list[Row]
    left_out: list[Row]
    header_was_short: bool = False  # So its names were moved one column to the right.


def find_layout(path: FilePath, text: str, has_header: bool | None) -> Layout:
    lines = text.split("\n")
    separator = _find_separator(path, lines)
    size = _BYTES_PER_CELL * text.count(separator) + _BYTES_PER_LINE * len(lines)
    require_memory(size, f"Reading {path}", "Use a sample of its rows, or svmlight text.")
    filled = list(_rows(path, lines, separator))
    rows = [row for row in filled if not row.is_comment]
    body = _Body(rows)
    first = next((i for i, row in enumerate(rows) if body.resembles(row)), len(rows))
    named = [row for row in rows[:first] if body.could_name(row)]
    if has_header is False or (first == len(rows) and not any(body.numeric)):
        # Taken at the user's word; or all text, so that nothing tells a header from a row.
        first, named = (rows.index(named[0]) if named else first), []
    if not named and first < len(rows) and has_header is not False:
        comment = _header_in_comment(filled[: filled.index(rows[first])], body, separator)
        certain, doubt = _signs_of_a_header(rows[first], body)
        if certain or (has_header and (doubt or not comment)):
            named, first = [rows[first]], first + 1
        elif doubt:
            cause = f"this line could be a header or a row of data: {doubt}. Correct or delete it,"
            raise FileError(path, f"{cause} or give --header or --no-header.", rows[first].line)
        elif comment:
            named = [comment]
    if first == len(rows) or (len(rows) == 1 and not any(body.numeric)):
        raise FileError(path, "the table has no rows of data.")

    header = max(named, key=lambda row: (_names_a_label(row), _count_filled(row)), default=None)
    left_out = [row for row in filled if row.is_comment or row.line < rows[first].line]
    if row := next((row for row in left_out if row.is_comment and body.could_hold(row)), None):
        cause = "this line could be a comment or a row of data. Delete it, or quote its first cell."
        raise FileError(path, cause, row.line)
    name = next(filter(None, rows[-1].cells))
    if _SUMMARY.fullmatch(name) and sum(name in row.text for row in rows[first:]) == 1:
        cause = f"{quoted(name)} looks like a summary of the rows. Delete the line, or rename it."
        raise FileError(path, cause, rows[-1].line)
    data = [body.fitted(path, row) for row in rows[first:]]
    if header is None:
        return Layout(separator, None, data, left_out)
    if short := header.width == body.width - 1:
        # Either R has left its row names without a heading, or each row ends with a separator.
        short = any(row.text.rpartition(JOINT)[2].strip() for row in data)
        header = Row(header.line, JOINT + header.text if short else header.text + JOINT)
    left_out = [row for row in left_out if row.line != header.line]
    return Layout(separator, body.fitted(path, header), data, left_out, short)


def _find_separator(path: FilePath, lines: list[str]) -> str:
    """Of those that split most rows, the one whose cells make the most sense."""
    scores, evenness = {}, {}
    for separator in SEPARATORS:
        rows = (row for row in _rows(path, lines, separator, strict=False) if not row.is_comment)
        sample, size = [], 0
        with suppress(FileError):  # Quotes that are misplaced for this separator.
            for row in islice(rows, _SAMPLE_ROWS):
                sample.append(row.cells)
                if (size := size + len(row.text)) > _SAMPLE_CHARACTERS:
                    break
        split = [cells for cells in sample if len(cells) > 1]
        if split and 2 * len(split) >= len(sample):
            senses = [_sense(cell, separator) for cells in split for cell in cells if cell]
            scores[separator] = sum(senses) / max(len(senses), 1)
            evenness[separator] = max(Counter(map(len, split)).values()) / len(sample)
    if evenness.get("\t", 0) > evenness.get(" ", 1):
        del scores[" "]  # Splitting at spaces splits at tabs too, and inside cells as well.
    if not scores:
        cause = "this is neither a table with two or more columns nor svmlight text, whose lines"
        raise FileError(path, f"{cause} read '+1 1:0.5 3:2'.")
    return max(scores, key=scores.__getitem__)


def _sense(cell: str, separator: str) -> int:
    """+1 for a number, −1 for a cell such as "5;a" that a rarer separator would have split."""
    rarer = takewhile(lambda other: other != separator, SEPARATORS)
    return 1 if looks_numeric(cell) else -any(other in cell for other in rarer)


def _rows(path: FilePath, lines: list[str], separator: str, strict: bool = True) -> Iterator[Row]:
    """The rows and comments that hold anything, each with the line on which it starts."""
    # "#N/A" and "#3" are cells. So is a mark before a tab, where a tab may separate cells.
    blank, ends = (" ", separator + "\t") if separator.isspace() else (r"\s", separator)
    comment = re.compile(rf"\s*(#+|%|//)({blank}|$)|#[^{ends}]*$")
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        is_comment = comment.match(line) is not None
        if separator == " ":
            line = " ".join(line.split())
        if '"' in line and not is_comment:
            # A quoted cell may go on over the next lines.
            ended = (text + "\n" for _, text in chain([(number, line.rstrip(" "))], numbered))
            reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)
            try:
                text = JOINT.join(next(reader))
            except csv.Error:
                cause = "a quotation mark is unmatched or misplaced. Inside quotes, double it."
                raise FileError(path, cause, number) from None
        else:
            text = line.replace('"', "").replace(separator, JOINT)
        if _FILLED.search(text):
            yield Row(number, text, is_comment)


class _Body:
    """What the bulk of the rows look like."""

    def __init__(self, rows: list[Row]) -> None:
        # Counted from the end, so that on a tie the data win over a title.
        self.width = Counter(row.width for row in reversed(rows)).most_common(1)[0][0]
        full = [row for row in rows if row.width == self.width]
        count = max(min(_SAMPLE_ROWS, _SAMPLE_CHARACTERS // self.width), 3)
        self.last, self.sample = full[-1], [row.cells for row in full[-count:]]
        self.numeric = [_mostly_numbers(column) for column in zip(*self.sample, strict=True)]
        self.words = {j: Counter[str]() for j, numeric in enumerate(self.numeric) if not numeric}
        for cells in (row.text.split(JOINT) for row in full if self.words):
            for j, counts in self.words.items():
                counts[cells[j].strip()] += 1
        self.copies = Counter(row.text for row in rows if self.words)

    def _fits(self, j: int, cell: str, own: int = 0) -> bool:
        """Whether column j holds the like of `cell`. `own` of its copies do not count."""
        if not cell or j >= self.width:
            return False
        if self.numeric[j]:
            return looks_numeric(cell) or is_infinite(cell) or cell.lower() in ("nan", "?")
        return self.words[j][cell] > own

    def resembles(self, row: Row) -> bool:
        cells = row.cells
        own = self.copies[row.text] * (len(cells) == self.width)  # A header may be repeated.
        fits = [self._fits(j, cell, own) for j, cell in enumerate(cells)]
        filled = [cell for cell in cells if cell]
        if not fits[0] and cells[0] and len(filled) <= 2 < self.width - 1:
            return False  # A title such as "Exported, 2024".
        return any(fits) or all(map(is_missing, filled))

    def could_hold(self, comment: Row) -> bool:
        """Whether it is a row if its mark belongs to its first cell, as in the class "% fat"."""
        first, *others = comment.cells
        if (unmarked := first.lstrip(MARKS)) and (self.numeric[0] or self._fits(0, unmarked)):
            return False  # At most a row that was commented out.
        fits = {j: self._fits(j, cell) for j, cell in enumerate(others, 1)}
        whole = comment.width == self.width and all(fits[j] for j in fits if self.numeric[j])
        return whole and any(fits.values())

    def could_name(self, row: Row) -> bool:
        """Whether it has a word for most columns, or for all that follow an index."""
        most = 2 * _count_filled(row) > _count_filled(self.last)
        after_index = row.width == self.width and all(row.text.lstrip(JOINT).split(JOINT))
        return after_index or (most and row.width >= self.width - 1)

    def fitted(self, path: FilePath, row: Row) -> Row:
        """The row at the table's width. Only empty cells at its end may be added or dropped."""
        if row.width == (width := self.width):
            return row
        cells = row.cells
        if any(cells[width:]) or any(self.sample[-1][len(cells) :]):
            cause = f"{counted(len(cells), 'cell')}, where other rows have {width:,}. Complete the"
            raise FileError(
                path, f"{cause} row or delete it; a comment starts with '# '.", row.line
            )
        return Row(row.line, JOINT.join([*cells, *[""] * (width - len(cells))][:width]))


def _mostly_numbers(column: tuple[str, ...]) -> bool:
    kinds = Counter(looks_numeric(cell) for cell in column if not is_missing(cell))
    return kinds[True] >= kinds[False] or (bool(kinds[True]) and looks_numeric(column[-1]))


def _count_filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _names_a_label(row: Row) -> bool:
    return any(cell.lower() in LABEL_NAMES for cell in row.cells)


def _header_in_comment(above: list[Row], body: _Body, separator: str) -> Row | None:
    """NumPy writes a header as a comment. With spaces between cells, any sentence could be one."""
    for comment in (row for row in reversed(above) if row.is_comment):
        row = Row(comment.line, comment.text.lstrip(MARKS + JOINT * (separator == " ")))
        plausible = separator != " " or _names_a_label(row)
        if plausible and row.width == body.width and not body.resembles(row):
            return row
    return None


def _signs_of_a_header(row: Row, body: _Body) -> tuple[bool, str]:
    """Of the first row that resembles the data: whether it must be a header, and why it may be."""
    if row.width != body.width:
        return False, ""
    numbers = [cell for cell in row.cells if looks_numeric(cell)]
    words = [
        (j, cell)
        for j, cell in enumerate(row.cells)
        if not (looks_numeric(cell) or is_missing(cell) or is_infinite(cell))
        and (body.numeric[j] or body.words[j][cell] == 1)
    ]
    odd = [word for j, word in words if body.numeric[j] or _stands_alone(word, body.words[j])]
    # pandas numbers its columns from 0 unless it is given names. Two such numbers may be chance.
    numbered = len(numbers) > 2 and numbers == [str(j) for j in range(len(numbers))]
    certain = any(word.lower() in LABEL_NAMES for _, word in words)
    certain |= numbered and bool(odd or not row.cells[0])
    if odd:
        return certain, f"{quoted(odd[0])} is unlike the rest of its column"
    counting = f"it counts {', '.join(number[:10] for number in numbers[:3])}, ..."
    return certain, counting * (numbered or _heads_columns(numbers, body))


def _heads_columns(numbers: list[str], body: _Body) -> bool:
    """Whether they are rising whole numbers, like years or wavelengths, above rows of fractions."""

    def whole(cells: list[str]) -> bool:
        return all(cell.isdigit() for cell in cells if looks_numeric(cell))

    rising = whole(numbers) and all(float(one) < float(other) for one, other in pairwise(numbers))
    enough = min(len(numbers), len(body.sample)) > 2  # Two may rise by chance.
    return rising and enough and not any(map(whole, body.sample[1:]))


def _stands_alone(word: str, counts: Counter[str]) -> bool:
    """Whether the rest of its column is a few classes, each with more rows than a chance pair."""
    others = [count for other, count in counts.items() if other != word]
    return len(others) > 1 and min(others) > 2
