"""CSV and its relatives: a table with one row a sample."""

import os
from collections.abc import Sequence

import numpy as np

from cvxsvm._util.arrays import Matrix
from cvxsvm._util.limits import require_memory
from cvxsvm.io.cells import SEPARATORS, split_cells
from cvxsvm.io.columns import Column, Notation, find_notation
from cvxsvm.io.dataset import Dataset, Task
from cvxsvm.io.grid import Grid
from cvxsvm.io.header import Parts, find_parts
from cvxsvm.io.roles import find_label, names_the_rows, pick
from cvxsvm.io.text import FileError, FilePath, quoted


def parse_table(
    path: FilePath,
    text: str,
    *,
    task: Task,
    label: str | int | None,
    ignore: Sequence[str | int],
    one_hot: Sequence[str | int],
    header: bool | None,
    decimal: str | None,
) -> Dataset:
    cells = split_cells(path, text)
    parts = find_parts(path, cells, header)
    columns = _columns(path, parts)
    notes = [
        f"line {row.line} is left out: {quoted(' '.join(filter(None, row.cells)))}"
        for row in parts.titles
    ]
    if len(notes) > 5:
        notes[4:] = [f"so are {len(notes) - 4:,} more lines, down to line {parts.titles[-1].line}"]

    target = None if label in (None, "none") else pick(columns, str(label))
    encoded = [pick(columns, choice) for choice in one_hot]
    ignored = [pick(columns, choice) for choice in ignore]
    if target in encoded + ignored:
        raise FileError(path, f"{target} cannot be the label and be ignored or encoded as well.")
    notes += [f"{column} is ignored" for column in ignored]
    for column in columns:
        free = column not in (target, *encoded, *ignored)
        if free and len(columns) > 2 and names_the_rows(column, parts.header is not None):
            ignored.append(column)
            notes.append(f"{column} names the rows, and is left out")
    columns = [column for column in columns if column not in ignored]
    reason = "as asked" if target else "none"
    if label is None and (plain := [column for column in columns if column not in encoded]):
        target, reason = find_label(plain, task)
    if target is None and task != "unlabelled":
        raise FileError(path, "no column is left for the label, and this model needs one.")
    if not (features := [column for column in columns if column is not target]):
        raise FileError(path, "no column is left for a feature.")

    notation = find_notation(columns, cells.separator, decimal)
    if target and task == "regression":
        target.numbers(notation)
    y = target.labels(notation) if target else None
    if target and target.is_text and not text.endswith("\n"):
        _require_whole_last_label(target)
    blocks = []
    for column in features:
        if column in encoded:
            blocks.append(_indicators(column, notation, notes))
        else:
            blocks.append(_numbers(column, notation))
    layout = f"a table separated by {SEPARATORS[cells.separator]}, "
    layout += "with decimal commas, " if notation.point == "," else ""
    layout += f"header on line {parts.header.line}" if parts.header else "no header"
    return Dataset(
        path=os.fspath(path),
        X=np.column_stack(blocks),
        y=y,
        task=task,
        layout=layout,
        label=f"{target}, {reason}" if target else reason,
        notes=tuple(notes),
    )


def _columns(path: FilePath, parts: Parts) -> list[Column]:
    """Those that hold anything. A spreadsheet saves the empty ones beside a table too."""
    grid = Grid(parts.data)
    names = parts.header.cells if parts.header else [""] * grid.width
    columns = [Column(path, number, name, grid) for number, name in enumerate(names, 1)]
    return [column for column in columns if column.name or not column.is_empty]


def _require_whole_last_label(target: Column) -> None:
    """A file cut inside its last label would gain a class."""
    last = target.cells[-1]
    longer = [label for label in target.distinct if label != last and label.startswith(last)]
    if longer and target.cells.count(last) == 1:
        raise target.refusal(
            last,
            f"is {quoted(last)}, which looks like {quoted(longer[0])} cut short. If the file is "
            "complete, end its last line.",
        )


def _numbers(column: Column, notation: Notation) -> Matrix:
    if column.is_text and not column.is_boolean:
        word = next(filter(None, column.cells))
        raise column.refusal(
            word,
            f"holds text ({quoted(word)}), and a feature must be a number. Give --one-hot "
            f"{column.number} to encode it, --ignore {column.number} to leave it out, or "
            f"--label {column.number} if it is the label.",
        )
    return column.numbers(notation)


def _indicators(column: Column, notation: Notation, notes: list[str]) -> Matrix:
    """One feature of 0 and 1 for each value, in sorted order."""
    values, codes = np.unique(column.labels(notation), return_inverse=True)
    require_memory(
        24 * codes.size * values.size, f"Encoding {column}", f"Give --ignore {column.number}."
    )
    listed = ", ".join(quoted(str(value)) for value in values[:6].tolist())
    notes.append(f"{column} became {values.size:,} features: {listed}{', ...' * (values.size > 6)}")
    return (codes[:, None] == np.arange(values.size)).astype(np.float64)
