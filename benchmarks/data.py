"""The benchmarks' data: two-class svmlight files from a folder, or else generated sets."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn import datasets, preprocessing

import cvxsvm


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
    yield "hastie", datasets.make_hastie_10_2(7000, random_state=0)
    for n, d in ((4000, 80), (9000, 25), (18_000, 15)):
        yield f"clusters{d}-{n}", generated(n, d, seed=7)


def _read(folder):
    for path in sorted(folder.iterdir()):
        try:
            data = cvxsvm.io.read_data(path)
        except cvxsvm.InvalidProblemError:
            continue
        if path.suffix != ".csv" and np.unique(data.y).size == 2 and np.prod(data.X.shape) < 2e7:
            yield path.name, (data.X, data.y)
