"""Enclosures of kernel values, and of sums of them. Each call makes its values afresh."""

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, terms_per_row
from cvxsvm.arithmetic.ball import Ball, gamma_n, matrix_product, round_up
from cvxsvm.kernels.base import FEATURE_UNDERFLOW, Kernel
from cvxsvm.kernels.tiles import TILE, tiles_of
from cvxsvm.problems.gram import Gram


def enclose_block(gram: Gram, rows: Indices) -> tuple[Matrix, float]:
    """K on these rows, and a bound on the spectral norm of the error of either of its triangles."""
    if gram.given is not None:
        return gram.block(rows, rows), gram.given.doubt
    tiles = tiles_of(gram.kernel, gram.X[rows], gram.X[rows])
    K, sums = np.empty((rows.size, rows.size)), np.zeros(rows.size)
    for top in range(0, rows.size, TILE):
        strip = tiles.enclose(tiles.left[top : top + TILE], tiles.right)
        K[top : top + TILE] = strip.mid
        sums[top : top + TILE] += strip.radius.sum(axis=1)
        sums += strip.radius.sum(axis=0)
    return K, float(round_up(sums.max()))


def expand(gram: Gram, coef: Vector, Z: Points | None = None, error: float = 0.0) -> Ball:
    """Σ coefⱼk(xⱼ, ·) at Z, or else at the rows. Each coefⱼ may be off by `error` of itself."""
    support, points = np.flatnonzero(coef), gram.X if Z is None else Z
    values, errors = np.zeros((2, points.shape[0]))
    if support.size == 0:
        return Ball(values, errors)
    if gram.given is not None:
        K = gram.given.K[support].T if Z is None else gram.cross(Z, support)
        g = matrix_product(K, Ball(coef[support]), support.size, error)
        return g.widened(gram.given.doubt * np.abs(coef)) if Z is None else g
    tiles, starts = tiles_of(gram.kernel, points, gram.X[support]), range(0, support.size, TILE)
    per_term = gamma_n(min(support.size, TILE) + len(starts)) + error
    for start in starts:
        right, weights = tiles.right[start : start + TILE], coef[support[start : start + TILE]]
        for top in range(0, values.size, TILE):
            value, bound = tiles.product(tiles.left[top : top + TILE], right, weights, per_term)
            values[top : top + TILE] += value
            errors[top : top + TILE] += bound
    return Ball(values, round_up(errors))


def feature_product(kernel: Kernel, features: Points, x: Ball, terms: int | None = None) -> Ball:
    """The kernel's true features times x, from the computed ones or from their transpose."""
    terms = terms_per_row(features) if terms is None else terms
    product = matrix_product(features, x, terms, kernel.feature_error)
    if not kernel.feature_error:
        return product
    return product.widened(FEATURE_UNDERFLOW * (np.abs(x.mid) + x.radius).sum())
