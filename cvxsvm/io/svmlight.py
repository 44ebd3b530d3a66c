"""svmlight/LIBSVM text: one row a line, as `label index:value index:value ...`."""

import os
import re
from array import array
from itertools import islice
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points, dense
from cvxsvm._util.limits import LARGEST_VALUE, MAX_FEATURES
from cvxsvm._util.validation import as_points, as_vector
from cvxsvm.errors import TooLargeError
from cvxsvm.io.dataset import Dataset, Task, counted, whole_if_possible
from cvxsvm.io.numerals import NUMERAL, fault
from cvxsvm.io.text import FileError, FilePath, quoted, write_text

_ROW = re.compile(rf"({NUMERAL}+)(?:\s+qid:[0-9]+)?((?:\s+[0-9]+:{NUMERAL}+)*)")
_CONTENT = re.compile(r"^[ \t]*([^\s#][^\n#]{0,200})", re.MULTILINE)
_START_OF_ROW = re.compile(r"[-+]?[\w.,:]+(?:[-+][0-9]+)?\s+(?:qid|sid|cost|-?[0-9]+):")

# SVMlight's own fields. Ignoring them would solve another problem.
_CURES = {
    "cost": "is SVMlight's weight of a row. Move these numbers to a file for --weights.",
    "sid": "makes rows share a slack in SVMlight. Delete these fields to give each its own.",
}


def resembles_svmlight(text: str) -> bool:
    """Whether the lines that start like a row outnumber those that start like a table's."""
    lines = (match[1].strip() for match in _CONTENT.finditer(text))
    telling = (line for line in lines if re.search(r"[\s,;|]", line))  # A bare label is neither.
    votes = [bool(_START_OF_ROW.match(line)) for line in islice(telling, 100)]
    return 2 * sum(votes) >= len(votes)


def parse_svmlight(
    path: FilePath,
    text: str,
    task: Task,
    zero_based: bool | None,
    n_features: int | None,
    prefer_dense: bool = False,
) -> Dataset:
    lines = text.split("\n")
    labels, pairs, ends, line_numbers = array("d"), array("d"), array("q", [0]), array("q")
    for number, line in enumerate(lines, 1):
        if not (content := line.partition("#")[0].strip()):
            continue
        try:
            if (row := _ROW.fullmatch(content)) is None:
                raise ValueError
            labels.append(float(row[1]))
            pairs.extend(map(float, row[2].replace(":", " ").split()))
        except ValueError:
            raise _refusal(path, lines, number) from None
        ends.append(len(pairs) // 2)
        line_numbers.append(number)
    if not pairs and not (labels and n_features):
        cause = "no row has a feature" if labels else "the file holds no data"
        raise FileError(path, f"{cause}. Expected lines such as '+1 1:0.5 3:2', or a table.")

    y, (indices, values) = np.array(labels), np.array(pairs).reshape(-1, 2).T
    starts = np.array(ends)

    def line_of(entry: Any) -> int:
        return line_numbers[np.searchsorted(starts, entry, "right") - 1]

    if (huge := np.abs(y) > LARGEST_VALUE).any():
        raise _refusal(path, lines, line_numbers[huge.argmax()])
    if (huge := (np.abs(values) > LARGEST_VALUE) | (indices > MAX_FEATURES)).any():
        raise _refusal(path, lines, line_of(huge.argmax()))
    has_zero = bool((indices == 0).any())
    if has_zero and zero_based is False:
        raise FileError(path, "index 0, where indices count from 1.", line_of(indices.argmin()))
    zero_based = has_zero or bool(zero_based)
    columns = indices.astype(np.int64) - (not zero_based)
    width = int(columns.max(initial=0)) + 1
    if n_features is not None and width > n_features:
        cause = f"index {int(indices.max())} is past the {n_features:,} features asked for."
        raise FileError(path, cause, line_of(indices.argmax()))

    shape, rows = (y.size, n_features or width), np.repeat(np.arange(y.size), np.diff(starts))
    places = np.sort(rows * shape[1] + columns, kind="stable")
    if (repeated := places[1:][np.diff(places) == 0]).size:
        raise _refusal(path, lines, line_numbers[repeated[0] // shape[1]])
    X: Points
    if prefer_dense and 2 * values.size >= shape[0] * shape[1]:
        X = np.zeros(shape)
        X[rows, columns] = values
    else:
        # 32-bit indices, which the size of a file allows, are all that LIBSVM's kin accept.
        X = sp.csr_array((values.copy(), columns.astype(np.int32), starts.astype(np.int32)), shape)
        X.sum_duplicates()
        X.eliminate_zeros()

    has_qid = any("qid:" in line.partition("#")[0] for line in lines)
    notes = ["the qid fields are ignored"] * has_qid
    if line_numbers[-1] == len(lines) and y.size > 5:
        notes += _signs_of_a_cut(path, np.diff(starts), len(lines))
    return Dataset(
        path=os.fspath(path),
        X=X,
        y=whole_if_possible(y),
        task=task,
        layout=f"svmlight, indices from {0 if zero_based else 1}",
        label="the first field of each line",
        notes=tuple(notes),
        zero_based=zero_based,
    )


def _signs_of_a_cut(path: FilePath, lengths: Indices, line: int) -> list[str]:
    """The last line has no end. Many complete files are so, but then it is not oddly short."""
    last, shortest, longest = lengths[-1], lengths[:-1].min(), lengths[:-1].max()
    if lengths.size > 20 and last < shortest - (longest - shortest):
        raise FileError(
            path,
            f"the file looks cut short: this row has {counted(last, 'value')}, and every other at "
            f"least {shortest:,}. If it is complete, end its last line.",
            line,
        )
    return [f"line {line} is the shortest and has no line end: was it cut?"] * bool(last < shortest)


def _refusal(path: FilePath, lines: list[str], number: int) -> Exception:
    """What is wrong with a line that is known to be wrong."""
    label, *fields = lines[number - 1].partition("#")[0].split()
    if ":" in label:
        return FileError(
            path, f"the row starts with {quoted(label)}; its label is missing.", number
        )
    if cause := fault(label):
        cure = " Give each row one label, with a decimal point if any." if "," in label else ""
        return FileError(path, f"the label {cause}{cure}", number)
    if fields and re.fullmatch("qid:[0-9]+", fields[0]):
        del fields[0]
    seen = set()
    for field in fields:
        digits, colon, value = field.partition(":")
        if colon and digits in _CURES:
            return FileError(path, f"{quoted(field)} {_CURES[digits]}", number)
        if not colon or not re.fullmatch("[0-9]+", digits):
            cause = f"{quoted(field)} is not index:value, with a whole index that is not negative."
            return FileError(path, cause, number)
        if (index := float(digits)) > MAX_FEATURES:
            cause = (
                f"feature index {quoted(digits)} is past the limit of {MAX_FEATURES:,}. "
                "Number the features that occur from 1."
            )
            return TooLargeError(str(FileError(path, cause, number)))
        if cause := fault(value):
            return FileError(path, f"the value of feature {index:.0f} {cause}", number)
        if index in seen:
            return FileError(path, f"index {index:.0f} occurs twice. Keep one value.", number)
        seen.add(index)
    return FileError(path, "expected a label and then index:value pairs.", number)


def write_svmlight(path: FilePath, X: Any, y: Any = None) -> None:
    """Write rows so that `read_data` returns the same floats and shape. Indices count from 1.

    The labels must be numbers. Without `y`, each is 1.

    Args:
        path: the file.
        X: the rows, dense or sparse.
        y: a number for each row.
    """
    X = sp.csr_array(as_points(X))
    n, d = X.shape
    labels = np.ones(n) if y is None else as_vector(y, "y", n)
    pairs = [
        f"{column + 1}:{_shortest(value)}"
        for column, value in zip(X.indices.tolist(), X.data.tolist(), strict=True)
    ]
    rows = [
        [_shortest(label), *pairs[start:end]]
        for label, start, end in zip(labels.tolist(), X.indptr[:-1], X.indptr[1:], strict=True)
    ]
    if d - 1 not in X.indices:
        rows[0].append(f"{d}:0")  # The format has no other way to state the width.
    write_text(path, "".join(" ".join(row) + "\n" for row in rows))


def _shortest(value: float) -> str:
    return repr(value).removesuffix(".0")


def row_numbers(X: Points) -> Indices | None:
    """In LIBSVM's layout of a Gram matrix, column 0 names each row's own column; else None.

    The rows may be any sample of a larger matrix.
    """
    n, d = X.shape
    numbers = dense(X[:, [0]]).ravel()
    in_layout = d != n and np.all((numbers >= 1) & (numbers < d) & (numbers % 1 == 0))
    return numbers.astype(np.intp) if in_layout else None


def gram_matrix(data: Dataset) -> Points:
    """The n × n matrix in a file of kernel values."""
    if (numbers := row_numbers(data.X)) is not None:
        return data.X[:, numbers]
    n, d = data.X.shape
    if d != n:
        raise FileError(
            data.path,
            f"a precomputed kernel needs a square matrix, not {n:,} × {d:,}. In LIBSVM's layout "
            "index 0 numbers the rows from 1; give --n-features if the last columns are empty.",
        )
    return data.X
