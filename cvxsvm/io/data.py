"""Data in either format, and the weights of their rows."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.limits import MAX_FEATURES
from cvxsvm._util.validation import as_floats, read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.dataset import Dataset, Task
from cvxsvm.io.numerals import fault
from cvxsvm.io.other_formats import other_than_data
from cvxsvm.io.svmlight import parse_svmlight, resembles_svmlight
from cvxsvm.io.table import parse_table
from cvxsvm.io.text import FileError, FilePath, read_text, refuse_by_name, write_text

# Text that would pass for a damaged table, or even for a sound one.
_OTHER_TEXT = {
    ".arff": ("ARFF", "scipy.io.arff.loadarff"),
    ".mtx": ("Matrix Market text", "scipy.io.mmread"),
    **dict.fromkeys((".json", ".jsonl"), ("JSON", "pandas.read_json")),
    ".xml": ("XML", "pandas.read_xml"),
    ".html": ("HTML", "pandas.read_html"),
}


def read_data(
    path: FilePath,
    *,
    task: Task = "classification",
    encoding: str = "utf-8",
    label: str | int | None = None,
    ignore: Sequence[str | int] = (),
    one_hot: Sequence[str | int] = (),
    header: bool | None = None,
    decimal: str | None = None,
    zero_based: bool | None = None,
    n_features: int | None = None,
    prefer_dense: bool = False,
) -> Dataset:
    """Read svmlight/LIBSVM text or a table (CSV), told apart by their content.

    A table's column is named by its heading, a number from 1, "first" or "last". To read a test
    file in svmlight text, take `zero_based` and `n_features` from the training file's result.

    Args:
        path: the file. It may be compressed.
        task: "classification", "regression" or "unlabelled". It guides the search for the label.
        encoding: of the text.
        label: a table's label column, or "none".
        ignore: a table's columns to leave out.
        one_hot: a table's columns to turn into one feature for each value.
        header: whether a table's first row names the columns.
        decimal: "." or ",", in a table. The other mark may then separate thousands.
        zero_based: whether svmlight indices count from 0. By default they do only if 0 occurs.
        n_features: the number of columns of svmlight text. By default the largest index sets it.
        prefer_dense: whether svmlight text that stores at least half of its entries gives a dense
            X. Otherwise X is sparse.
    """
    read_option(task, "task", get_args(Task.__value__))
    if decimal is not None:
        read_option(decimal, "decimal", (".", ","))
    if n_features is not None and not 1 <= n_features <= MAX_FEATURES:
        raise InvalidProblemError(
            f"The number of features must be from 1 to {MAX_FEATURES:,}, not {n_features:,}."
        )
    refuse_by_name(path, _OTHER_TEXT)
    text = read_text(path, encoding)
    if cause := other_than_data(text):
        raise FileError(path, cause)
    if resembles_svmlight(text):
        if ignore or one_hot or header or decimal == "," or label not in (None, "first", 1, "1"):
            raise FileError(path, "this is svmlight text, so the options for tables do not apply.")
        return parse_svmlight(path, text, task, zero_based, n_features, prefer_dense)
    if zero_based is not None or n_features is not None:
        raise FileError(path, "this is a table, so the options for svmlight text do not apply.")
    ignore, one_hot = ([one] if isinstance(one, str | int) else one for one in (ignore, one_hot))
    return parse_table(path, text, task, label, ignore, one_hot, header, decimal)


def read_weights(path: FilePath) -> Vector:
    """Sample weights: one number a line, in the order of the rows.

    Args:
        path: the file to read.
    """
    weights = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if text := line.partition("#")[0].strip():
            if cause := fault(text):
                raise FileError(path, f"the weight {cause}", number)
            if float(text) < 0:
                raise FileError(path, "the weight is negative. Use 0 to leave a row out.", number)
            weights.append(float(text))
    if not weights:
        raise FileError(path, "the file holds no weights. Expected one number a line.")
    return np.array(weights)


def write_weights(path: FilePath, weights: Any) -> None:
    """Write sample weights, one a line, so that each is read back exactly.

    Args:
        path: the file to write.
        weights: one number for each row.
    """
    values = as_floats(weights, "weights").ravel().tolist()
    write_text(path, "".join(f"{value!r}\n" for value in values))
