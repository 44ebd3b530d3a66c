"""f of every part at once, with each kernel value made once.

Each value comes with a bound on its rounding. Where that is not small, or where the optimal f may
be 0, the value is only marked as doubtful, and the part's own `Solution` decides.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cvxsvm._util.arrays import Indices, Mask, Matrix, Points, Vector, dense, terms_per_row
from cvxsvm.arithmetic.ball import TINY, Ball, gamma_n
from cvxsvm.certificate.certify import F_TOL
from cvxsvm.certificate.evaluation import PART_ERROR
from cvxsvm.kernels import Precomputed
from cvxsvm.kernels.base import FEATURE_UNDERFLOW
from cvxsvm.kernels.tiles import TILE, tiles_of
from cvxsvm.problems import Answer, MulticlassProblem
from cvxsvm.solution import Solution

_SHARE = 1 / 8  # Of the tolerance on f, left to rounding.
_ROOM = 4  # Covers the rounding of the bounds here, and a ν-SVC's error in proportion to |f|.
_FEW_TERMS = 4096  # Kernel values held for each point at a time.


class Tolerances(NamedTuple):
    """|f(z) − f*(z)| ≤ offset + slope·√k(z, z), and f may be rounded by up to `rounding`."""

    offset: float
    slope: float
    rounding: float

    @staticmethod
    def of(solution: Solution) -> Tolerances:
        proof, gram, zero = solution.certificate, solution.problem.form.gram, np.zeros(1)
        offset = float(proof.optimal_set.f_errors(Ball(zero, zero), zero, zero)[0])
        offset += gram.mismatch * float(np.abs(solution.coef).max())
        unusable = solution.problem.divides and not (solution.rho and offset < 1 / 2)
        rounding = _SHARE * (solution.f_tol or F_TOL) * proof.spread
        is_plain = gram.centre is None and not unusable
        return Tolerances(offset if is_plain else np.inf, proof.w_error, rounding)


class Decisions:
    """A part that has a w is evaluated by it, as its `Solution` is. The rest share a kernel."""

    def __init__(
        self,
        problem: MulticlassProblem,
        coef: Any,
        answers: Sequence[Answer],
        tolerances: Sequence[Tolerances],
    ) -> None:
        self.kernel, self.b = problem.kernel, np.array([it.b for it in answers])
        self.offset, self.slope, self.rounding = np.array(tolerances).T
        self.explicit = np.array([it.w is not None for it in answers])
        self.W = np.array([it.w for it in answers if it.w is not None]).T
        self.support, self.blocks = _by_class(coef.tocoo(), ~self.explicit, problem.codes)
        X, self.tiles, self.diagonal = problem.X, None, np.zeros(0)
        if isinstance(self.kernel, Precomputed):
            self.diagonal = X.diagonal()[self.support]
        elif self.support.size:
            self.tiles = tiles_of(self.kernel, X[self.support])
            if not self.kernel.positive_semidefinite:
                self.diagonal = self.kernel.diagonal(X[self.support])

    @np.errstate(all="ignore")
    def at(self, Z: Points) -> tuple[Matrix, Mask]:
        """f, with a row for each point and a column for each part; and which are doubtful."""
        f = np.empty((Z.shape[0], self.b.size))
        doubtful = np.empty(f.shape, bool)
        for top in range(0, len(f), TILE):
            rows = slice(top, top + TILE)
            g, noise, lengths = self._by_kernel(Z[rows])
            if self.explicit.any():
                g[:, self.explicit], noise[:, self.explicit] = self._by_features(Z[rows])
            f[rows] = g + self.b
            noise += 2 * PART_ERROR * np.abs(self.b) + TINY
            error = noise + self.offset + np.outer(lengths, self.slope)
            doubtful[rows] = ~((np.abs(f[rows]) > _ROOM * error) & (noise <= self.rounding))
        return f, doubtful

    def _by_features(self, Z: Points) -> tuple[Matrix, Matrix]:
        features, size = self.kernel.features(Z), np.abs(self.W)
        share = gamma_n(terms_per_row(features) + 2) + self.kernel.feature_error + PART_ERROR
        underflow = FEATURE_UNDERFLOW * size.sum(axis=0)
        return features @ self.W, share * (abs(features) @ size) + underflow

    def _by_kernel(self, Z: Points) -> tuple[Matrix, Matrix, Vector]:
        """g, a bound on its rounding, and √k(z, z)."""
        g, noise = np.zeros((2, self.b.size, Z.shape[0]))
        known = self.kernel.positive_semidefinite
        squares = self.kernel.diagonal(Z) if known else np.zeros(Z.shape[0])
        left = self.tiles.left(Z) if self.tiles else None
        for columns, parts, coef in self.blocks:
            if self.tiles:
                K = self.tiles.enclose(left, self.tiles.right[columns])
            else:
                K = Ball(dense(Z[:, self.support[columns]]))
            share = gamma_n(len(coef) + len(self.blocks) + 2) + PART_ERROR
            g[parts] += coef.T @ K.mid.T
            noise[parts] += np.abs(coef).T @ (share * np.abs(K.mid) + K.radius).T
            if not known:  # As in `Solution`: the least k(z, z) that Cauchy–Schwarz allows.
                least = K.mid**2 / np.where((it := self.diagonal[columns]) > 0, it, np.inf)
                squares = np.maximum(squares, least.max(axis=1))
        return g.T, noise.T, np.sqrt(squares)


def _by_class(coef: Any, wanted: Mask, codes: Indices) -> tuple[Indices, list[Any]]:
    """The support vectors of the wanted parts, class by class, and their coefficients in blocks.

    The vectors of one class serve the same few parts. So a block is a slice of those vectors, those
    parts, and a dense table with a row for each vector and a column for each part.
    """
    parts, rows, values = (it[wanted[coef.row]] for it in (coef.row, coef.col, coef.data))
    keys, places = np.unique(codes[rows] * codes.size + rows, return_inverse=True)
    classes, support = np.divmod(keys, codes.size)
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    edges = np.union1d(starts, [*range(0, support.size, _FEW_TERMS), support.size]).tolist()
    order, blocks = np.argsort(places), []
    entries = np.split(order, np.searchsorted(places[order], edges[1:-1]))
    for start, end, own in zip(edges, edges[1:], entries, strict=False):
        served, columns = np.unique(parts[own], return_inverse=True)
        table = np.zeros((end - start, served.size))
        table[places[own] - start, columns] = values[own]
        blocks.append((slice(start, end), served, table))
    return support, blocks
