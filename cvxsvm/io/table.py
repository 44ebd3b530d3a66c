"""CSV and its relatives: which column is the label, which are features, and which is an index."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from cvxsvm._util.arrays import Matrix
from cvxsvm._util.limits import require_memory
from cvxsvm.io.columns import Column, Notation, find_columns, find_notation
from cvxsvm.io.dataset import Dataset, Task
from cvxsvm.io.layout import JOINT, LABEL_NAMES, MARKS, SEPARATORS, Layout, find_layout
from cvxsvm.io.text import FileError, FilePath, quoted

_INDEX = re.compile(r"unnamed: 0(\.[0-9]+)?|rownames|\.\.\.1")  # As pandas and R head one.
_IDENTIFIERS, _COUNTERS = ("id", "index"), ("#", "row", "level_0", "level_1")
_FREE_TEXT = re.compile(r"(remark|note|comment|description)s?")
_WHOLE = re.compile(r"[-+−]?[0-9]+(?:[.,]0*)?|[-+−]?[0-9][.,][0-9]?0*[eE]\+0[01]")
_MOST_CLASSES = 30  # Room for an alphabet. More whole numbers are likelier to be counts.
_SHOWN = 6  # Items of a list in a note.


def parse_table(
    path: FilePath,
    text: str,
    task: Task,
    label: str | int | None,
    ignore: Sequence[str | int],
    one_hot: Sequence[str | int],
    header: bool | None,
    decimal: str | None,
) -> Dataset:
    layout = find_layout(path, text, header)
    columns = find_columns(path, layout)
    target = None if label in (None, "none") else _pick(columns, str(label))
    encoded = [_pick(columns, choice) for choice in one_hot]
    ignored = [_pick(columns, choice) for choice in ignore]
    if target in encoded + ignored:
        raise FileError(path, f"{target} cannot be the label and be ignored or encoded as well.")
    free = [column for column in columns if column not in (target, *encoded, *ignored)]
    indices = _find_indices(free, layout)
    reason = "as asked" if target else "none"
    if label is None and (others := [column for column in free if column not in indices]):
        target, reason = _find_label(others, indices, task)
    indices = [column for column in indices if column is not target]
    notes = _lines_left_out(layout) + [f"{column} is ignored" for column in ignored]
    notes += [f"{column} names the rows, and is left out" for column in indices]
    columns = [column for column in columns if column not in (*ignored, *indices)]
    features = [column for column in columns if column is not target]
    if not features or (target is None and task != "unlabelled"):
        need = "the label, and this model needs one" if features else "a feature"
        cure = f" To use {indices[0]}, give it another heading." if indices else ""
        raise FileError(path, f"no column is left for {need}.{cure}")

    notation = find_notation(columns, layout.separator, decimal)
    if target and task == "regression":
        target.numbers(notation)
    y = target.labels(notation) if target else None
    if target and target.is_text and not text.endswith("\n"):
        _require_whole_last_label(target)
    X = [(_indicators if c in encoded else _numbers)(c, notation, notes) for c in features]
    form = f"a table separated by {SEPARATORS[layout.separator]}, "
    form += "with decimal commas, " if notation.point == "," else ""
    return Dataset(
        path=os.fspath(path),
        X=np.column_stack(X),
        y=y,
        task=task,
        layout=form + (f"header on line {layout.header.line}" if layout.header else "no header"),
        label=f"{target}, {reason}" if target else reason,
        notes=tuple(notes),
    )


def _lines_left_out(layout: Layout) -> list[str]:
    rows = layout.left_out
    texts = (row.text.replace(JOINT, layout.separator).strip(layout.separator) for row in rows)
    shown = zip(rows[:_SHOWN], texts, strict=False)
    notes = [f"line {row.line} is left out: {quoted(text)}" for row, text in shown]
    if len(rows) > _SHOWN:
        notes[-1] = f"so are {len(rows) - _SHOWN + 1:,} more lines, down to line {rows[-1].line}"
    return notes


def _pick(columns: list[Column], choice: str | int) -> Column:
    """The column with this name or number, or the "first" or "last"."""
    path, text = columns[0].path, str(choice).strip()
    found = [column for column in columns if column.name == text and isinstance(choice, str)]
    found = found or [column for column in columns if str(column.number) == text]
    found = found or [c for c in columns if c.key == (text.lower().lstrip(MARKS) or text)]
    if len(found) > 1:
        raise FileError(path, f"{found[0]} and {found[1]} have one name. Choose by number.")
    if found or text in ("first", "last", "-1"):
        return found[0] if found else columns[0 if text == "first" else -1]
    names = [quoted(column.name) for column in columns if column.name]
    listed = ", or one of " + ", ".join(names[:12]) + ", ..." * (len(names) > 12) if names else ""
    cure = f"Give first, last, or a number from {columns[0].number} to {columns[-1].number}"
    raise FileError(path, f"there is no column {quoted(text)}. {cure}{listed}.")


def _repeats(column: Column) -> bool:
    return len(column.distinct) < len(column.rows)


def _find_indices(free: list[Column], layout: Layout) -> list[Column]:
    """Those before the first heading, where pandas and R write an index, or headed as one."""
    names = layout.header.cells if layout.header else []
    unnamed = len(list(takewhile(lambda name: not name, names)))
    indices = []
    for column in free:
        # An "index" of fractions is a measurement, and a "row" that repeats may be one.
        short = layout.header_was_short and column.number == 1
        if column.key in _IDENTIFIERS or column.key in _COUNTERS or short:
            whole = column.is_text or all(map(_WHOLE.fullmatch, column.distinct))
            if whole and (column.key in _IDENTIFIERS or not _repeats(column)):
                indices.append(column)
            elif short:
                cause = "the header is one name short. Complete it, or give --ignore 1 if column 1"
                raise FileError(column.path, f"{cause} is an index.")
        elif column.number <= unnamed or _INDEX.fullmatch(column.key):
            indices.append(column)
    return indices


def _find_label(
    columns: list[Column], indices: list[Column], task: Task
) -> tuple[Column | None, str]:
    """The label column and the reason for choosing it."""
    columns = [column for column in columns if not _FREE_TEXT.fullmatch(column.key)] or columns
    first, last = columns[0], columns[-1]
    named = [column for column in columns if column.key in LABEL_NAMES]
    named = [column for column in named if column.key != "y"] or named
    if len(named) > 1:
        raise _either(named[0], named[1])
    if named and (y := named[0]).key == "y" and any(column.key == "x" for column in columns):
        # Beside an x, it may be a coordinate.
        if not _suits(y, task) or (last.is_text and last is not y and task != "regression"):
            named = []
        elif y not in (first, last) and _suits(last, task):
            raise _either(y, last)
    if named:
        return named[0], "chosen by its name"
    if task == "regression":
        return last, "the last"
    classes = [column for column in dict.fromkeys((first, last)) if _holds_classes(column)]
    words = [column for column in columns if column.is_text and not column.is_boolean]
    if task == "unlabelled":
        if suspects := words or classes:
            cure = f"Give --label {suspects[-1].number} to set it aside, or --label none."
            raise FileError(first.path, f"{suspects[-1]} could hold labels or a feature. {cure}")
        return None, "none"
    # The last column is the custom. It wins a doubtful case only on evidence, and says so.
    doubt = f"; if {first} holds the classes, give --label {first.number}" * (len(classes) == 2)
    if last in words:
        return last, "the last, which holds text" + doubt
    if len(classes) == 2:
        if len(last.distinct) == 2 < len(first.distinct) and not first.is_text:
            return last, "the last, which holds two values" + doubt
        raise _either(first, last)
    if classes:
        return classes[0], f"the {'first' if first in classes else 'last'}, which holds classes"
    if len(words) == 1 and _holds_classes(words[0]):
        return words[0], "the only one that holds text"
    for column in indices:  # Names that repeat may be the classes, as in a table of faces.
        if (column.is_text or column.key == "id") and _repeats(column) and _holds_classes(column):
            return column, "the only one that holds classes"
    return last, "the last"


def _suits(column: Column, task: Task) -> bool:
    if task == "regression":
        return not column.is_text
    return task == "classification" and _holds_classes(column)


def _holds_classes(column: Column) -> bool:
    count, rows = len(column.distinct), len(column.rows)
    if column.is_text:
        return 2 <= count <= max(2, rows - 1)
    few = 2 <= count <= max(2, min(_MOST_CLASSES, rows // 2))
    return few and all(_WHOLE.fullmatch(cell) for cell in column.distinct if cell)


def _either(one: Column, other: Column) -> FileError:
    cure = f"Give --label {one.number} or --label {other.number}."
    return FileError(one.path, f"the label could be {one} or {other}. {cure}", one.rows[0].line)


def _require_whole_last_label(target: Column) -> None:
    """A file cut inside its last label would gain a class."""
    last = target.cells[-1]
    longer = [label for label in target.distinct if label != last and label.startswith(last)]
    if longer and target.cells.count(last) == 1:
        cause = f"is {quoted(last)}, which looks like {quoted(longer[0])} cut short."
        raise target.refusal(last, f"{cause} If the file is complete, end its last line.")


def _numbers(column: Column, notation: Notation, notes: list[str]) -> Matrix:
    if column.is_text and not column.is_boolean:
        word = next(filter(None, column.cells))
        raise column.refusal(
            word,
            f"holds text ({quoted(word)}), and a feature must be a number. Give --one-hot "
            f"{column.number} to encode it, --ignore {column.number} to leave it out, or "
            f"--label {column.number} if it is the label.",
        )
    values = column.numbers(notation)
    counts_up = column.number == 1 and values[0] in (0, 1) and np.all(np.diff(values) == 1)
    if counts_up or column.key in _COUNTERS:
        notes.append(f"{column} is a feature; if it names the rows, give --ignore {column.number}")
    return values


def _indicators(column: Column, notation: Notation, notes: list[str]) -> Matrix:
    """One feature of 0 and 1 for each value, in sorted order."""
    values, codes = np.unique(column.labels(notation), return_inverse=True)
    size = 24 * codes.size * values.size
    require_memory(size, f"Encoding {column}", f"Give --ignore {column.number}.")
    listed = ", ".join(quoted(str(value)) for value in values[:_SHOWN].tolist())
    more = ", ..." * (values.size > _SHOWN)
    notes.append(f"{column} became {values.size:,} features: {listed}{more}")
    return (codes[:, None] == np.arange(values.size)).astype(np.float64)
