"""What each column of a table is for: the label, a feature, or only the name of its row."""

import re

from cvxsvm.io.columns import Column
from cvxsvm.io.dataset import Task
from cvxsvm.io.header import LABEL_NAMES
from cvxsvm.io.text import FileError, quoted

_ROW_NAMES = re.compile(r"(?i)#|id|index|row|unnamed: 0|rownames")
_FREE_TEXT = re.compile(r"(?i)(remark|note|comment|description)s?")
_WHOLE = re.compile(r"[-+−]?[0-9]+(?:[.,]0*)?|[-+−]?[0-9][.,][0-9]?0*[eE]\+0[01]")
_MOST_CLASSES = 30


def pick(columns: list[Column], choice: str | int) -> Column:
    """The column with this name or number, or the "first" or "last"."""
    path, text = columns[0].path, str(choice).strip()
    found = [column for column in columns if column.name == text and isinstance(choice, str)]
    found = found or [column for column in columns if str(column.number) == text]
    found = found or [column for column in columns if column.name.lower() == text.lower()]
    if len(found) > 1:
        raise FileError(path, f"{found[0]} and {found[1]} have one name. Choose by number.")
    if found:
        return found[0]
    if text in ("first", "last", "-1"):
        return columns[0 if text == "first" else -1]
    names = [quoted(column.name) for column in columns if column.name]
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    raise FileError(
        path,
        f"there is no column {quoted(text)}. Give first, last, or a number from "
        f"{columns[0].number} to {columns[-1].number}"
        + (f", or one of {listed}." if names else "."),
    )


def names_the_rows(column: Column, has_header: bool) -> bool:
    """Whether it is an index, as pandas and R write one, or an identifier."""
    unnamed = has_header and not column.name and column.number == 1
    return (
        (unnamed or _ROW_NAMES.fullmatch(column.name) is not None)
        and len(column.distinct) == len(column.cells)
        and (column.is_text or all(map(_WHOLE.fullmatch, column.cells)))
    )


def find_label(columns: list[Column], task: Task) -> tuple[Column | None, str]:
    """The label column and the reason for choosing it."""
    columns = [column for column in columns if not _FREE_TEXT.fullmatch(column.name)] or columns
    first, last = columns[0], columns[-1]
    named = [column for column in columns if column.name.lower() in LABEL_NAMES]
    if len(named) > 1 or any(column.name.lower() == "x" for column in columns):
        named = [column for column in named if column.name.lower() != "y"]  # A coordinate.
    if len(named) > 1:
        raise _either(named[0], named[1])
    if named:
        return named[0], "chosen by its name"
    if task == "regression":
        return last, "the last"
    classes = [column for column in dict.fromkeys((first, last)) if _holds_classes(column)]
    words = [column for column in columns if column.is_text and not column.is_boolean]
    if task == "unlabelled":
        if suspects := words or classes:
            raise FileError(
                first.path,
                f"{suspects[-1]} could hold labels or a feature. Give --label "
                f"{suspects[-1].number} to set it aside, or --label none.",
            )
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
        end = "first" if classes[0] is first else "last"
        return classes[0], f"the {end}, which holds classes"
    if len(words) == 1 and _holds_classes(words[0]):
        return words[0], "the only one that holds text"
    return last, "the last"


def _holds_classes(column: Column) -> bool:
    count, rows = len(column.distinct), len(column.cells)
    if column.is_text:
        return 2 <= count <= max(2, rows - 1)
    few = 2 <= count <= max(2, min(_MOST_CLASSES, rows // 2))
    return few and all(_WHOLE.fullmatch(cell) for cell in column.distinct if cell)


def _either(one: Column, other: Column) -> FileError:
    cure = f"Give --label {one.number} or --label {other.number}."
    return FileError(
        one.path, f"the label could be {one} or {other}. {cure}", one.grid.rows[0].line
    )
