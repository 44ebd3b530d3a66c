"""The benchmarks' data: two-class svmlight files from a folder, or else generated sets."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn import datasets, preprocessing

import cvxsvm


def two_class_sets(folder=None):
    """Standardised sets by name, the smallest first."""
    return standardised(stored_sets(folder) if folder else generated_sets())


def stored_sets(folder):
    """As the files hold them, which is sparse."""
    return by_size(dict(_read(Path(folder))))


def generated_sets():
    return by_size(dict(_generated()))


def standardised(sets):
    dense = {name: X.toarray() if sp.issparse(X) else X for name, (X, _) in sets.items()}
    return {name: (preprocessing.scale(dense[name]), y) for name, (_, y) in sets.items()}


def by_size(sets):
    return dict(sorted(sets.items(), key=lambda item: len(item[1][1])))


def generated(n, d, seed=0):
    informative = max(2, d // 2)
    return datasets.make_classification(
        n, d, n_informative=informative, n_redundant=0, flip_y=0.05, random_state=seed
    )


def _generated():
    yield "moons", datasets.make_moons(5000, noise=0.3, random_state=0)
    for n, d in ((2000, 50), (3000, 10), (4500, 30), (8000, 20), (16_000, 10)):
        yield f"clusters{d}-{n}", generated(n, d)


def _read(folder):
    for path in sorted(folder.iterdir()):
        try:
            data = cvxsvm.io.read_data(path)
        except cvxsvm.InvalidProblemError:
            continue
        if path.suffix != ".csv" and np.unique(data.y).size == 2 and np.prod(data.X.shape) < 2e7:
            yield path.name, (data.X, data.y)
