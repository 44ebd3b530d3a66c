"""An SMO solver of the usual design, in which any one of many realistic bugs can be switched on.

It has what real ones have: its own kernels, a cache of kernel rows, second-order working pairs,
shrinking, and b from the free support vectors. It minimises ½βᵀKβ − gain·β over a box with Σβ
fixed, where β = y·α. It shares no code with cvxsvm.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from cvxsvm import Answer

_LEAST_CURVATURE, _MOST_STEPS, _SHRINK_EVERY = 1e-12, 100_000, 200


class Solver:
    """Call it with a problem. `steps` and `rows_used` then say what that took."""

    def __init__(self, bug=None, tol=1e-4, cache_rows=256):
        self.bug, self.tol, self.cache_rows = bug, tol, cache_rows

    @np.errstate(all="ignore")
    def __call__(self, problem):
        X, weights = problem.X, problem.sample_weight
        if hasattr(problem, "scheme"):
            return list(self.several_classes(problem, X, weights))
        if hasattr(problem, "epsilon"):
            return self.regression(problem, X, self.bounds(problem, weights))
        if hasattr(problem, "nu"):
            return self.one_class(problem, X, weights)
        return self.two_classes(problem, X, problem.y, weights)

    # The models

    def two_classes(self, problem, X, labels, weights):
        bug, y = self.bug, self.signs(labels)
        caps = self.bounds(problem, weights, labels)
        order = np.argsort(-y, kind="stable")  # The positive class first.
        beta, b = self.minimise(problem, X[order], y[order], y[order], caps[order])
        least = 0.0
        if bug == "multipliers under 1e-3 are dropped":
            least = 1e-3
        if bug == "multipliers under 1e-5 are dropped":
            least = 1e-5
        kept = np.flatnonzero(~(np.abs(beta) <= least))
        coef, support = beta[kept], order[kept]
        if bug == "support is in the solver's own order":
            support = kept
        if bug == "support counts from 1":
            support = support + 1
        if bug == "row numbers are held in a byte":
            support = support % 256
        if bug == "coef lacks its sign":
            coef = np.abs(coef)
        if bug == "coef is saved to three decimals":
            coef = coef.round(3)
        return Answer(coef=coef, support=support, b=b)

    def several_classes(self, problem, X, weights):
        bug, labels, settings = self.bug, problem.y, problem.parts[0].problem
        classes = sorted(
            set(labels.tolist()), key=str if bug == "classes are sorted as text" else None
        )
        if problem.scheme == "one-vs-rest":
            for label in classes:
                own = labels != label if bug == "the rest is +1" else labels == label
                yield self.two_classes(settings, X, own, weights)
            return
        pairs = list(combinations(classes, 2))
        if bug == "pairs run by their second class":
            pairs.sort(key=lambda pair: pair[::-1])
        by_class = [(problem.class_weight or {}).get(label, 1) for label in labels.tolist()]
        for first, second in pairs:
            rows = np.flatnonzero((labels == first) | (labels == second))
            positive = first if bug == "a pair's first class is +1" else second
            weighed = (
                np.arange(rows.size) if bug == "a pair takes the first rows' weights" else rows
            )
            answer = self.two_classes(
                settings.replace(class_weight=None),
                X[rows],
                labels[rows] == positive,
                (weights * by_class)[weighed],
            )
            local = bug == "support counts the rows of the pair"
            yield answer if local else replace(answer, support=rows[answer.support])

    def regression(self, problem, X, caps):
        bug, n, epsilon = self.bug, len(caps), problem.epsilon
        if bug == "epsilon is the tube's whole width":
            epsilon /= 2
        if bug == "epsilon = 0 is taken for not given":
            epsilon = epsilon or 0.1
        y, rows = np.repeat([1.0, -1.0], n), np.tile(np.arange(n), 2)
        beta, b = self.minimise(problem, X[rows], y, problem.y[rows] - epsilon * y, caps[rows])
        if bug == "b is 0 when the tube holds every row" and not beta.any():
            b = 0.0
        return Answer(coef=beta[:n] + beta[n:], b=b)

    def one_class(self, problem, X, weights):
        bug, total = self.bug, problem.nu * weights.sum()
        if bug == "nu times n is rounded down":
            total = np.floor(total)
        if bug == "nu counts rows, not weights":
            total = problem.nu * len(weights)
        start = np.clip(total - (weights.cumsum() - weights), 0, weights)
        beta, b = self.minimise(problem, X, np.ones(len(start)), 0 * start, weights, start)
        return Answer(coef=beta, b=b)

    # Labels and weights

    def signs(self, labels):
        bug, positive = self.bug, np.unique(labels)[-1]
        if bug == "the first row's class is +1":
            positive = labels[0]
        if bug == "the smaller class is +1":
            positive = min(np.unique(labels)[::-1], key=lambda label: np.sum(labels == label))
        if bug == "labels are sorted as text":
            positive = max(labels, key=str)
        if bug == "label 1 is always the positive class":
            positive = 1
        if bug == "any label above 0 is positive":
            return np.where(labels > 0, 1.0, -1.0)
        if bug == "labels are used as signs":
            return labels.astype(float)
        return np.where(labels == positive, 1.0, -1.0)

    def bounds(self, problem, weights, labels=None):
        bug, C, by_class = self.bug, problem.C, getattr(problem, "class_weight", None)
        if bug == "C is divided by the number of rows":
            C /= len(weights)
        if bug == "C is at most 1000":
            C = min(C, 1000)
        if bug == "sample weights are ignored":
            weights = np.ones(len(weights))
        if bug == "sample weights are scaled to a mean of 1":
            weights = weights / weights.mean()
        if bug == "sample weights are rounded up":
            weights = np.ceil(weights)
        if by_class:
            if bug == "class weights are swapped":
                by_class = dict(zip(by_class, reversed(by_class.values()), strict=True))
            if bug == "class weights replace sample weights":
                weights = 1.0
            weights = weights * np.array([float(by_class[label]) for label in labels.tolist()])
        return C * weights

    # Kernels

    def points(self, X):
        bug = self.bug
        if sp.issparse(X):
            X = X.tocsr(copy=True)
            if bug == "sparse values are paired by position":
                X.indices[:] = np.arange(X.nnz) - np.repeat(X.indptr[:-1], np.diff(X.indptr))
            if bug == "sparse columns are held in a byte":
                X.indices %= 256
            if bug == "sparse values are all taken for 1":
                X.data[:] = 1
            if bug == "an empty sparse row repeats the one before":
                X = X[np.arange(X.shape[0]) - (np.diff(X.indptr) == 0)]
            X = X.toarray()
        if bug == "the last column is left out":
            X = X[:, :-1]
        if bug == "columns past a multiple of 4 are left out" and X.shape[1] > 4:
            X = X[:, : X.shape[1] // 4 * 4]
        if bug == "there is room for 64 columns":
            X = X[:, :64]
        if bug == "columns are standardised":
            X = (X - X.mean(axis=0)) / np.where(X.std(axis=0), X.std(axis=0), 1)
        return X

    def kernel(self, kernel, X, z):
        """k(x, z) for each row x of X. `z` is one point, or one for each row."""
        bug, name = self.bug, type(kernel).__name__
        if name == "Linear":
            return (X * z).sum(axis=1)
        gamma = kernel.gamma
        if bug == "gamma is always 1/d":
            gamma = 1 / X.shape[1]
        if name == "RBF":
            squares = ((X - z) ** 2).sum(axis=1)
            if bug == "the distance is not squared":
                squares = np.sqrt(squares)
            if bug == "the exponent is halved":
                squares = squares / 2
            if bug == "the distance skips entries that are 0 in either row":
                squares = ((X - z) ** 2 * (X * z != 0)).sum(axis=1)
            return np.exp(-gamma * squares)
        dots, degree, coef0 = (X * z).sum(axis=1), kernel.degree, kernel.coef0
        if bug == "the degree is always 2":
            degree = 2
        if bug == "the degree is at most 3":
            degree = min(degree, 3)
        if bug == "coef0 is always 1":
            coef0 = 1
        if bug == "coef0 = 0 is taken for not given":
            coef0 = coef0 or 1
        if bug == "gamma multiplies coef0 too":
            coef0 *= gamma
        if bug == "the power loses a negative base's sign":
            return np.abs(gamma * dots + coef0) ** degree
        return (gamma * dots + coef0) ** degree

    def cached(self, compute):
        """A direct-mapped cache: row i can only be in slot i mod `cache_rows`."""
        bug, slots, held = self.bug, {}, {}
        self.rows_used = set()

        def row(i):
            self.rows_used.add(i)
            slot = i % self.cache_rows
            hit = held.get(slot) == i
            if bug == "the cache takes any full slot for a hit":
                hit = slot in held
            if not hit:
                slots[slot] = compute(i)
                if bug == "the cache keeps the number of an evicted row":
                    held.setdefault(slot, i)
                else:
                    held[slot] = i
            return slots[slot]

        return row

    # The optimisation

    def minimise(self, problem, X, y, gain, caps, start=None):
        bug, X, n = self.bug, self.points(X), len(y)
        ridge = np.zeros(n)
        if problem.loss == "squared_hinge":
            ridge, caps = 1 / (2 * caps), np.full(n, np.inf)
            if bug == "the squared loss is halved":
                ridge *= 2
        row = self.cached(
            lambda i: self.kernel(problem.kernel, X, X[i]) + ridge * (np.arange(n) == i)
        )
        diagonal = self.kernel(problem.kernel, X, X) + ridge
        low, high = np.where(y < 0, -caps, 0), np.where(y > 0, caps, 0)
        beta = np.zeros(n) if start is None else start.copy()
        slope = gain - sum(beta[i] * row(i) for i in np.flatnonzero(beta))
        usable = np.ones(n, bool)
        if bug == "the last row is never chosen":
            usable[-1] = False
        if bug == "the first row is never chosen":
            usable[0] = False
        if bug == "there is room for 512 rows":
            usable[512:] = False
        if bug == "rows with k(x, x) = 0 are skipped":
            usable &= diagonal > 0
        if bug == "repeated rows are dropped":
            first = np.unique(np.column_stack([X, y]), axis=0, return_index=True)[1]
            usable &= np.isin(np.arange(n), first)
        self.descend(row, diagonal, beta, slope, low, high, usable)
        return beta, self.intercept(beta, slope, low, high, y, getattr(problem, "C", 1.0))

    def descend(self, row, diagonal, beta, slope, low, high, usable):
        bug, tol, limit, active = self.bug, self.tol, _MOST_STEPS, usable
        if bug == "it stops after 1,000 steps":
            limit = 1000
        if bug == "it stops after 20 steps a row":
            limit = 20 * len(beta)
        if bug == "the tolerance is 0.05":
            tol = 0.05
        for self.steps in range(limit):
            rising = np.where(active & (beta < high), slope, -np.inf)
            falling = np.where(active & (beta > low), slope, np.inf)
            i, least = rising.argmax(), falling.min()
            if not rising[i] - least >= tol:
                if active is usable or bug == "shrunk rows are never looked at again":
                    return
                active = usable
                continue
            if self.steps % _SHRINK_EVERY == _SHRINK_EVERY - 1 and bug != "it never shrinks":
                active = (rising >= least) | (falling <= rising[i])
            row_i, gains = row(i), np.maximum(rising[i] - falling, 0)
            curvatures = np.maximum(diagonal[i] + diagonal - 2 * row_i, _LEAST_CURVATURE)
            j = (gains if bug == "first-order pairs" else gains**2 / curvatures).argmax()
            if bug == "it stops at a pair with no curvature" and curvatures[j] < 1e-10:
                return
            room = min(high[i] - beta[i], beta[j] - low[j])
            if bug == "a pair is clipped by one row's bound":
                room = min(high[i] - beta[i], beta[j] + (high[i] - low[i]) * (low[j] < 0))
            if bug == "only one of a pair is clipped":
                room = high[i] - beta[i]
            step = min(gains[j] / curvatures[j], room)
            if bug == "it stops at a step under 1e-5" and step < 1e-5:
                return
            beta[i] = high[i] if step == high[i] - beta[i] else beta[i] + step
            beta[j] = low[j] if step == beta[j] - low[j] else beta[j] - step
            change = step * (row_i - row(j))
            if bug == "the slopes of shrunk rows go stale":
                change *= active
            slope -= change

    def intercept(self, beta, slope, low, high, y, C):
        """The slope at a free row is b. Without one, the other rows enclose an interval."""
        bug, free = self.bug, (low < beta) & (beta < high)
        if bug == "b averages all support vectors":
            free = beta != 0
        if bug == "free means under C, whatever the weight":
            free = (beta != 0) & (np.abs(beta) < C)
        if free.any():
            b = slope[free].mean()
            if bug == "b averages the two classes' means":
                b = (slope[free & (y > 0)].sum() / max(np.sum(free & (y > 0)), 1)) / 2
                b += (slope[free & (y < 0)].sum() / max(np.sum(free & (y < 0)), 1)) / 2
            return -b if bug == "b is LIBSVM's rho" else b
        below, above = beta < high, beta > low
        if bug == "the interval of b comes from support vectors alone":
            below, above = below & (beta != 0), above & (beta != 0)
        least, most = slope[below].max(initial=-np.inf), slope[above].min(initial=np.inf)
        if bug == "the interval of b is sought from 0 upwards":
            least = max(least, 0)
        if bug == "the interval of b is sought from 0 downwards":
            most = min(most, 0)
        if bug == "b is 0 when no support vector is free":
            return 0.0
        if bug == "b is NaN when no support vector is free":
            return np.nan
        if bug == "b averages all support vectors when none is free":
            return slope[beta != 0].mean()
        if bug == "b has the wrong sign when no support vector is free":
            return -(least + most) / 2
        return least if bug == "b is the lower end of its interval" else (least + most) / 2
