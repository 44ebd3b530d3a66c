"""Sample weights: one number a line, in the order of the rows."""

from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_floats
from cvxsvm.io.numerals import fault
from cvxsvm.io.text import FileError, FilePath, read_text, write_text


def read_weights(path: FilePath) -> Vector:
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
    values = as_floats(weights, "weights").ravel().tolist()
    write_text(path, "".join(f"{value!r}\n" for value in values))
