"""Enclosures of kernel values, and of sums of them. Each call makes its values afresh."""

import numpy as np

from cvxsvm._util.arrays import (
    Indices,
    Matrix,
    Points,
    Vector,
    submatrix,
    terms_per_row,
    used_columns,
)
from cvxsvm._util.deadline import check_time
from cvxsvm._util.limits import require_memory
from cvxsvm._util.threads import in_parallel
from cvxsvm.arithmetic.ball import Ball, gamma_n, matrix_product, round_up
from cvxsvm.arithmetic.precise import (
    Numbers,
    Precise,
    balls,
    each,
    exact,
    exact_product,
    matrix_times,
    rounded,
    working_precision,
)
from cvxsvm.arithmetic.rational import ZERO, Rationals, nearest_floats, rational, rationals
from cvxsvm.kernels import Linear
from cvxsvm.kernels.base import FEATURE_UNDERFLOW, Kernel
from cvxsvm.kernels.tiles import TILE, tiles_of
from cvxsvm.problems.gram import Gram

_PRECISE_TILE = 512  # 50 MB of balls. Smaller tiles would convert each point more often.


def enclose_block(gram: Gram, rows: Indices) -> tuple[Matrix, float]:
    """K on these rows up to the diagonal, and a bound on the spectral norm of its error."""
    require_memory(20 * rows.size**2, f"A proof with {rows.size:,} free rows", "Use fewer rows.")
    if gram.given is not None:
        return gram.block(rows, rows), float(round_up(rows.size * gram.given.error))
    tiles = tiles_of(gram.kernel, X := gram.X[rows])
    K, sums = np.zeros((rows.size, rows.size)), np.zeros(rows.size)
    for end in range(TILE, rows.size + TILE, TILE):
        check_time()
        strip = tiles.enclose(tiles.left(X[end - TILE : end]), tiles.right[:end])
        K[end - TILE : end, :end] = strip.mid
        sums[end - TILE : end] += strip.radius.sum(axis=1)
        sums[:end] += strip.radius.sum(axis=0)
    return K, float(round_up(sums.max()))


def expand(gram: Gram, coef: Vector, Z: Points | None = None, error: float = 0.0) -> Ball:
    """Σ coefⱼk(xⱼ, ·) at Z, or else at the rows. Each coefⱼ may be off by `error` of itself."""
    support, points = np.flatnonzero(coef), gram.X if Z is None else Z
    values, errors = np.zeros((2, points.shape[0]))
    if support.size == 0:
        return Ball(values, errors)
    if gram.given is not None:
        if Z is None:
            # The second term makes the radius cover the rounding of a sum by the rows as given.
            per_entry = gram.given.error + gamma_n(support.size) * gram.mismatch
            K = gram.given.K[support].T
        else:
            K, per_entry = gram.cross_with_error(Z, support)
        product = matrix_product(K, Ball(coef[support]), support.size, error)
        return product.widened(per_entry * np.abs(coef).sum())
    tiles, starts = tiles_of(gram.kernel, gram.X[support]), range(0, support.size, TILE)
    columns = [(tiles.right[it : it + TILE], coef[support[it : it + TILE]]) for it in starts]
    per_term = gamma_n(min(support.size, TILE) + len(starts)) + error

    def fill(top: int) -> None:
        left = tiles.left(points[top : top + TILE])
        for right, weights in columns:
            value, bound = tiles.product(left, right, weights, per_term)
            values[top : top + TILE] += value
            errors[top : top + TILE] += bound

    in_parallel(fill, range(0, values.size, TILE))
    return Ball(values, round_up(errors))


def feature_product(kernel: Kernel, features: Points, x: Ball, terms: int | None = None) -> Ball:
    """The kernel's true features times x, from the computed ones or from their transpose."""
    terms = terms_per_row(features) if terms is None else terms
    product = matrix_product(features, x, terms, kernel.feature_error)
    if not kernel.feature_error:
        return product
    return product.widened(FEATURE_UNDERFLOW * (np.abs(x.mid) + x.radius).sum())


def precise_block(gram: Gram, rows: Indices, columns: Indices, numbers: Numbers = exact) -> Precise:
    if (given := gram.given) is None:
        return gram.kernel.precise(gram.X[rows], gram.X[columns], numbers)
    if not given.error:
        return numbers(gram.block(rows, columns))
    G, mirrored = (numbers(submatrix(it, rows, columns)) for it in (given.G, given.G.T))
    M = (G + mirrored) / 2 + numbers(given.shift * (rows[:, None] == columns))
    if given.centre is None:
        return M
    return M - numbers(given.centre[rows, None]) - numbers(given.centre[None, columns])


def _given_product(gram: Gram, coef: Rationals, rows: Indices, Z: Points | None) -> Rationals:
    """M·coef exactly; at new points, by their rows as given."""
    given, support = gram.given, np.flatnonzero(coef)
    assert given is not None
    if Z is not None:
        values = exact_product(gram.as_given(Z[rows], support), coef[support])
    elif not given.error:
        return exact_product(gram.block(rows, support), coef[support])
    else:
        values = coef[rows] * rational(given.shift)
        for G in (given.G, given.G.T):
            values += exact_product(submatrix(G, rows, support), coef[support] / 2)
    if given.centre is None:
        return values
    of_rows = given.centre[rows] if Z is None else gram.centre_at(Z[rows])
    return values - rationals(of_rows) * coef.sum() - exact_product(given.centre[None], coef)


def expand_precisely(
    gram: Gram, coef: Rationals, rows: Indices, Z: Points | None = None
) -> Precise:
    """As `expand`, at these rows of Z or of X: exactly, or else in Arb's balls."""
    if not gram.rational:  # What cancels on equal points does so exactly, before any kernel value.
        given, coef = coef, np.full(coef.size, ZERO)
        np.add.at(coef, gram.originals(), given)
    support, values = np.flatnonzero(coef), np.full(rows.size, ZERO)
    if support.size == 0 or rows.size == 0:
        return values
    if gram.given is not None:
        return _given_product(gram, coef, rows, Z)
    points, X = (gram.X if Z is None else Z)[rows], gram.X[support]
    if isinstance(gram.kernel, Linear):
        used, X = used_columns(X)
        return exact_product(points[:, used], exact_product(X.T, coef[support]))
    feature_values = (gram.feature_count or np.inf) * (rows.size + support.size)
    if gram.rational and feature_values < rows.size * support.size:
        at_support, squares = gram.kernel.monomials(X)
        w = matrix_times(coef[None, support], at_support) * squares
        return matrix_times(gram.kernel.monomials(points)[0], w.T)[:, 0]
    for top in range(0, rows.size, _PRECISE_TILE):
        for start in range(0, support.size, _PRECISE_TILE):
            here, there = slice(top, top + _PRECISE_TILE), slice(start, start + _PRECISE_TILE)
            tile = gram.kernel.precise(points[here], X[there])
            values[here] = values[here] + matrix_times(tile, coef[support[there], None])[:, 0]
    return values


def precise_weights(gram: Gram, coef: Rationals) -> Vector:
    """Σ coefᵢφ(xᵢ), with each entry right to its last place."""
    support, w = np.flatnonzero(coef), np.zeros(gram.feature_count or 0)
    if support.size == 0:
        return w
    if isinstance(gram.kernel, Linear):
        used, X = used_columns(gram.X[support])
        w[used] = nearest_floats(exact_product(X.T, coef[support]))
        return w
    monomials, squares = gram.kernel.monomials(gram.X[support])
    with working_precision(2 * 53):
        sums = matrix_times(coef[None, support], monomials)[0]
        return rounded(sums * each("sqrt", balls(squares))).mid
