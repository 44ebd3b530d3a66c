"""Coordinates for the primal's w: the kernel's own features, or a factor of its Gram matrix.

The plain optimum lies in the span of the training rows. But a constraint on f at a new point z
pulls w along φ(z), so a changed primal gains coordinates v for what those φ(z) have outside it.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp
from cvxpy.atoms.affine.index import index, special_index

from cvxsvm._util.arrays import (
    Frozen,
    Indices,
    Matrix,
    Points,
    dense,
    first_equal_row,
    read_only,
    squared_norms,
)
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.eigenvalues import pivoted_factor
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations.expressions import nodes, rewritten
from cvxsvm.kernels import Precomputed
from cvxsvm.problems.gram import Gram

_MOST_EXPLICIT_VALUES = 50_000_000  # 400 MB.
_IN_SPAN = 1e-12  # A squared distance from the span, relative to k(z, z), that counts as none.


@dataclass(frozen=True, eq=False)
class FeatureMap(Frozen):
    """φ at the training rows, and at new points."""

    gram: Gram
    features: Points
    pivots: Indices | None  # The rows that span a Gram factor. None for the kernel's own features.

    @staticmethod
    def of(gram: Gram, most_values: int = _MOST_EXPLICIT_VALUES) -> FeatureMap:
        count, n = gram.feature_count, gram.size
        if prefers_features(gram) or (count is not None and count * n <= most_values):
            return FeatureMap(gram, gram.features(), None)
        return FeatureMap.by_factor(gram)

    @staticmethod
    def by_factor(gram: Gram) -> FeatureMap:
        """Equal rows get equal features, to the last bit, so that their ties stay exact."""
        distinct, places = np.unique(gram.originals(), return_inverse=True)
        L, pivots = pivoted_factor(whole_matrix(gram, distinct))
        return FeatureMap(gram, without_noise(L)[places], distinct[pivots])

    def at(self, Z: Points) -> Points:
        """φ(z). With a Gram factor, its projection on the span of the training rows."""
        if self.pivots is None:
            return self.gram.kernel.features(Z)
        rows = self.training_rows(Z)
        features, new = self.features[rows], np.flatnonzero(rows < 0)
        if new.size and self.pivots.size:
            cross = self.gram.cross(Z[new], self.pivots).T
            solved = scipy.linalg.solve_triangular(self.features[self.pivots], cross, lower=True)
            features[new] = without_noise(solved.T)
        return features

    def training_rows(self, Z: Points) -> Indices:
        """The row of X that each point is, or else −1."""
        X, n = self.gram.X, self.gram.size
        both = (
            sp.vstack([X, sp.csr_array(Z)], "csr") if sp.issparse(X) else np.vstack([X, dense(Z)])
        )
        rows = first_equal_row(both)[n:]
        return np.where(rows < n, rows, -1)


def without_noise(A: Matrix) -> Matrix:
    """Each row rounded at the last place of its largest entry, which is all that it is good for.

    The digits below would make the fractions of an exact solution many times longer.
    """
    exponents = np.frexp(np.abs(A).max(axis=1, keepdims=True))[1] - 53
    return np.ldexp(np.rint(np.ldexp(A, -exponents)), exponents)


def whole_matrix(gram: Gram, rows: Indices) -> Matrix:
    require_memory(
        48 * rows.size**2,
        f"Stating a kernel problem with {rows.size:,} constraints whole",
        "solve(problem) works in pieces and needs far less.",
    )
    return gram.block(rows, rows)


class Features(cp.Constant):
    """The matrix that `decision` multiplies by. It knows the points that it was made for."""

    def __init__(self, value: Points, points: Points) -> None:
        super().__init__(value)
        self.points = points


def points_in(*trees: Any) -> list[Points]:
    """Wherever these expressions evaluate f."""
    return [node.points for tree in trees for node in nodes(tree) if isinstance(node, Features)]


@dataclass(frozen=True, eq=False)
class Outside(Frozen):
    """The whole of w is (w, v)."""

    feature_map: FeatureMap
    points: Matrix
    basis: Matrix  # Its columns give an orthonormal basis, in terms of what is left of each φ(z).
    w: cp.Variable
    v: cp.Variable

    @staticmethod
    def of(feature_map: FeatureMap, w: cp.Variable, points: list[Points]) -> Outside | None:
        kernel = feature_map.gram.kernel
        # A precomputed matrix does not give k(z, z), so its machine stays in the span.
        if not points or feature_map.pivots is None or isinstance(kernel, Precomputed):
            return None
        Z = np.unique(np.vstack([dense(it) for it in points]), axis=0)
        Z = Z[squared_norms(feature_map.at(Z)) < (1 - _IN_SPAN) * kernel.diagonal(Z)]
        if not len(Z):
            return None
        require_memory(48 * len(Z) ** 2, f"Constraining f at {len(Z):,} points", "Use fewer.")
        squares, vectors = np.linalg.eigh(_left_over(feature_map, Z, Z))
        kept = squares >= min(_IN_SPAN * kernel.diagonal(Z).max(), squares[-1])
        basis = vectors[:, kept] / np.sqrt(np.maximum(squares[kept], 1e-30))
        v = cp.Variable((basis.shape[1], *w.shape[1:]), name="v")
        return Outside(feature_map, read_only(Z), basis, w, v)

    def at(self, Z: Points) -> Matrix:
        """The coordinates of each φ(z) along v."""
        coordinates = _left_over(self.feature_map, Z, self.points) @ self.basis
        return without_noise(coordinates * (self.feature_map.training_rows(Z) < 0)[:, None])

    def lengthened(self, tree: Any) -> Any:
        """The same expression or constraint, in the whole of w."""
        whole = (cp.hstack if self.w.ndim == 1 else cp.vstack)([self.w, self.v])

        def rule(node: Any) -> Any:
            if isinstance(node, cp.Variable) and node.id == self.w.id:
                return whole
            if isinstance(features := next(iter(getattr(node, "args", ())), None), Features):
                return node + self.at(features.points) @ self.v
            if isinstance(node, index | special_index):
                return _reindexed(node, rewritten(node.args[0], rule))
            return None

        try:
            return rewritten(tree, rule)
        except ValueError:
            raise InvalidProblemError(
                f"{tree} needs w to have {self.w.shape[0]} coordinates, but with this kernel it "
                "gains more wherever decision(X) is given new points. Those coordinates mean "
                "nothing one by one: use norm2(w), sum_squares(w) or decision(X)."
            ) from None


def _reindexed(node: Any, longer: cp.Expression) -> cp.Expression:
    """An index would keep its numbers, and miss the new coordinates. A whole axis can follow."""
    (old,) = node.args
    if longer.shape == old.shape:
        return node.copy([longer])
    if not isinstance(node, index):
        raise ValueError
    key = list(node.key)
    for axis in np.flatnonzero(np.array(longer.shape) != old.shape):
        if key[axis] != slice(0, old.shape[axis], 1):
            raise ValueError
        key[axis] = slice(None)
    return cp.vec(longer[tuple(key)], "F") if node.ndim < old.ndim else longer[tuple(key)]


def _left_over(feature_map: FeatureMap, A: Points, B: Points) -> Matrix:
    return feature_map.gram.kernel.evaluate(A, B) - feature_map.at(A) @ feature_map.at(B).T
