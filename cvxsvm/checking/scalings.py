"""The usual ways of scaling columns."""

from collections.abc import Iterator

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Points, Vector, dense

_MOST_DENSE = 10**7  # Entries. Nobody centres sparse data that would have more.
_UNCHANGED = 1e-9


def scalings(X: Points) -> Iterator[tuple[str, Vector, Vector]]:
    """Each in words, with what it takes off a column and what it then divides that by."""
    n, d = X.shape
    if sp.issparse(X) and n * d > _MOST_DENSE:
        mean = X.mean(axis=0)
        deviation = np.sqrt(np.maximum(X.power(2).mean(axis=0) - mean**2, 0.0))
    else:
        mean, deviation = dense(X).mean(axis=0), dense(X).std(axis=0)
    low, high = (dense(end).ravel() for end in (X.min(axis=0), X.max(axis=0)))
    zero, sample = np.zeros(d), deviation * np.sqrt(n / max(n - 1, 1))
    for words, shift, size in (
        ("standardised", mean, deviation),
        ("standardised with the sample deviation (n − 1)", mean, sample),
        ("divided by the standard deviation", zero, deviation),
        ("divided by the sample deviation (n − 1)", zero, sample),
        ("scaled to [0, 1]", low, high - low),
        ("scaled to [−1, 1]", (low + high) / 2, (high - low) / 2),
    ):
        size = np.where(high > low, size, 1.0)
        changes = np.abs(shift / size).max() + np.abs(size - 1).max() > _UNCHANGED
        if changes and not (shift.any() and sp.issparse(X) and n * d > _MOST_DENSE):
            yield words, shift, size


def rescaled(X: Points, shift: Vector, size: Vector) -> Points:
    if sp.issparse(X) and not shift.any():
        return sp.csr_array(X.multiply(1 / size))
    return (dense(X) - shift) / size
