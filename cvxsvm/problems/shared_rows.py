"""The rows of a sub-problem, without a lasting copy of them."""

from typing import Any

import numpy as np

from cvxsvm._util.arrays import Frozen, Indices, Points, read_only
from cvxsvm.problems.gram import Gram


class Table(Frozen):
    """All the rows. It keeps the latest selection, since sub-problems are worked on in turn."""

    def __init__(self, X: Points) -> None:
        self.X = X
        self._latest: tuple[Any, Points] = None, None

    def select(self, rows: Indices) -> Points:
        known, selection = self._latest
        if known is not rows:
            selection = read_only(self.X[rows])
            self._latest = rows, selection
        return selection


class SharedGram(Gram):
    """A `Gram` of some rows of a table. A pickle of it holds those rows alone."""

    _table: Table
    _rows: Indices

    def __init__(self, gram: Gram, table: Table, rows: Indices) -> None:
        """`gram` is that of the table's `rows`."""
        state = {name: value for name, value in vars(gram).items() if name != "_X"}
        vars(self).update(state, _table=table, _rows=rows)

    @property
    def _X(self) -> Points:
        return self._table.select(self._rows)

    @property
    def size(self) -> int:
        return self._rows.size

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_table": Table(self._X), "_rows": np.arange(self.size)}


def share_again(copy: Gram, original: Gram) -> None:
    """Free the rows of a `Gram` that has come back from a worker, by using the original's."""
    if type(copy) is type(original):
        vars(copy).update(vars(original))
