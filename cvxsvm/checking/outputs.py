"""What a model really predicts: its own `decision`, and the f of its rounded support vectors.

Each is one more account of f, and must meet the same half of the rule as the coefficients do.
"""

from dataclasses import dataclass, replace

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points, Vector, dense
from cvxsvm.certificate.evaluation import Function
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.checking import wording
from cvxsvm.checking.black_box import BlackBox
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.marks import W_FACTOR, natural_unit, spread_of_f
from cvxsvm.checking.report import VERDICTS, Cause, Report, worst
from cvxsvm.kernels import Precomputed
from cvxsvm.kernels.tiles import TILE
from cvxsvm.problems import Answer, MulticlassProblem, Problem

LARGEST = 1e150  # The square of anything larger overflows.
_PATTERN = 1e-2  # Of an error. What is left once its sign or its constant is mended may be this.


def unusable(answer: Answer, n: int) -> str | None:
    """Why these numbers are no answer for n rows, whatever the model is."""
    for name, value in answer.parts().items():
        entries = value.data if sp.issparse(value) else np.ravel(value)
        if (bad := np.flatnonzero(~(np.abs(entries) <= LARGEST))).size:
            place = (
                [it[bad[0]] for it in value.tocoo().coords]
                if sp.issparse(value)
                else np.unravel_index(bad[0], np.shape(value))
            )
            return f"{name}{[int(it) for it in place] or ''} is {entries[bad[0]]}."
    if answer.decision is not None and answer.decision.shape != (n,):
        return (
            f"decision has shape {answer.decision.shape} but the problem has {n} rows. Give f at "
            "each training row."
        )
    return None


def own_f(case: Evaluation) -> Vector:
    """As the caller sees it."""
    return case.own.f / case.divisor - case.form.baseline


def with_intercept_of(decision: Vector | None, case: Evaluation) -> Evaluation:
    """An answer without b has the one that its decision values show."""
    if decision is None or case.point.b is not None or case.problem.intercept == "none":
        return case
    without = Evaluation(case.problem, replace(case.answer, b=0.0), case.marks)
    differences, f = decision - own_f(without), np.abs(decision)[case.form.rows]
    b = np.median(differences[case.form.rows][f <= np.median(f)])  # Large values lose digits.
    return Evaluation(case.problem, replace(case.answer, b=b), case.marks)


def held_to_outputs(case: Evaluation, given: Answer, report: Report) -> Report:
    """The report on the coefficients, made worse by each output that does not go with them."""
    by_vectors = _by_vectors(case, given)
    for f in [it for it in (by_vectors, given.decision) if it is not None]:
        held = replace(case, outputs=(*case.outputs, f))
        # None of these depends on the outputs.
        vars(held).update({k: it for k, it in vars(case).items() if k in _SHARED})
        verdict = worst(held.measures)
        if worst(case.measures) == "fail":
            if f is given.decision and (cause := _disagreement(case, f, by_vectors)):
                report = report.failed(cause) if report.verdict != "fail" else _also(report, cause)
            continue
        report = replace(report, measures=wording.shown_measures(held), f_error=_f_error(held))
        if verdict == "fail" and f is by_vectors:
            report = replace(report, verdict="low_precision", causes=(_rounded(held),))
        elif verdict == "fail":
            described = own_f(case) if by_vectors is None else by_vectors
            return report.failed(wrong_prediction(f, described, np.unique(case.form.rows)))
        elif VERDICTS.index(verdict) > VERDICTS.index(report.verdict):
            report = replace(report, verdict=verdict, notes=tuple(wording.notes(held, verdict)))
        case = held
    return report


_SHARED = ("point", "certificate", "own", "by_alpha", "feasible", "reference")


def _also(report: Report, cause: Cause) -> Report:
    return replace(report, causes=(*report.causes, cause))


def _f_error(case: Evaluation) -> float | None:
    if (own := wording.f_error(case)) is None or (best := case.optimum) is None:
        return None
    optimal = best.f / best.point.divisor - case.form.baseline
    return max(own, *(float(np.abs(f - optimal)[case.form.rows].max()) for f in case.outputs))


def _by_vectors(case: Evaluation, given: Answer) -> Vector | None:
    """f by the vectors as they were given, if they are not the rows and no w stands in for them."""
    vectors, X, kernel = given.support_vectors, case.problem.X, case.problem.kernel
    if vectors is None or given.w is not None or isinstance(kernel, Precomputed):
        return None
    support = case.answer.support
    if not support.size or not (sp.csr_array(X[support]) != sp.csr_array(vectors)).nnz:
        return None
    coef, f = case.point.coef[support] / case.divisor, own_f(case)
    vectors, rows = sp.csr_array(vectors) if sp.issparse(X) else dense(vectors), X[support]
    if prefers_features(case.form.gram):
        moved = (kernel.features(vectors) - kernel.features(rows)).T @ coef
        return f + case.form.gram.features() @ moved
    for top in range(0, f.size, TILE):
        Z = X[top : top + TILE]
        f[top : top + TILE] += (kernel.evaluate(Z, vectors) - kernel.evaluate(Z, rows)) @ coef
    return f


def _rounded(case: Evaluation) -> Cause:
    moved = np.abs(case.outputs[0] - own_f(case))[case.form.rows].max()
    return Cause(
        "low_precision",
        f"The coefficients are right for the rows of X, but the support vectors are rounded, which "
        f"moves f by {moved:.2g}. Keep more of their digits, or centre X.",
    )


def _mark(case: Evaluation) -> float:
    """The forward mark, in the answer's own unit."""
    unit = min(natural_unit(case.own), spread_of_f(case.own) or np.inf)
    return case.marks.f_tol * unit / case.divisor


def _disagreement(case: Evaluation, decision: Vector, by_vectors: Vector | None) -> Cause | None:
    baseline = case.form.baseline
    if (
        case.f_apart(case.own, case.divisor, _mark(case), decision + baseline, 0.0).verdict
        != "fail"
    ):
        return None
    described = own_f(case) if by_vectors is None else by_vectors
    return wrong_prediction(decision, described, np.unique(case.form.rows))


def wrong_prediction(
    decision: Vector,
    f: Vector,
    rows: Indices,
    source: str = "its coefficients give",
    *,
    patterns: bool = True,
) -> Cause:
    """`f` is what `source` gives. Only `rows` count."""
    errors = (decision - f)[rows]
    row, small = rows[np.abs(errors).argmax()], _PATTERN * np.abs(errors).max()
    sentence = (
        f"At row {row} the answer's decision value is {decision[row]:.8g}, but {source} "
        f"{f[row]:.8g}."
    )
    if not patterns:
        sentence += " That row has no constraint here, but the model still predicts there."
    elif np.abs(decision + f)[rows].max() <= small:
        sentence += " The sign is reversed at every row."
    elif np.ptp(errors) <= small:
        sentence += " The difference is the same at every row, so it lies in the intercept."
    return Cause("wrong_prediction", sentence)


@dataclass(frozen=True, eq=False)
class OtherRows:
    """Decision values at rows that have no constraint: those of weight 0, or of other classes."""

    whole: Problem | MulticlassProblem
    own: Indices  # Its rows that are the judged problem's.
    decision: Vector  # At each of its rows.

    def fault(self, case: Evaluation) -> Cause | None:
        """They must be the answer's own f. A black box's must be the optimal f, but for what the
        backward mark on w allows at that distance from the training rows."""
        kept = self.own[np.unique(case.form.rows)]
        if not (rows := np.setdiff1d(np.arange(self.decision.size), kept)).size:
            return None
        alone, Z = isinstance(case, BlackBox), self.whole.X[rows]
        model = case.model if isinstance(case, BlackBox) else case.own
        assert model is not None
        is_matrix = isinstance(kernel := self.whole.kernel, Precomputed)
        Z, point = Z[:, self.own] if is_matrix else Z, model.point
        g = Function(case.form.gram, point.coef, point.w).at(Z) + point.b
        f = np.zeros(self.decision.size)
        f[rows] = g.mid / point.divisor - case.problem.baseline(Z).mid
        growth = np.fmax(1, np.abs(f[rows]) * point.divisor / (natural_unit(model) or np.inf))
        mark = case.marks.f_tol * case.unit / point.divisor if alone else _mark(case)
        room = mark * (1 if case.form.regression else growth) + g.radius / point.divisor
        if alone:
            squares = self.whole.X.diagonal()[rows] if is_matrix else kernel.diagonal(Z)
            in_w = W_FACTOR * case.marks.kkt_tol * case.w_size / point.divisor
            room += in_w * _distances(case, Z, squares)
        if not (wrong := rows[~(np.abs(self.decision - f)[rows] <= room)]).size:
            return None
        source = "an optimal model gives" if alone else "its coefficients give"
        return wrong_prediction(self.decision, f, wrong, source, patterns=False)


def _distances(case: Evaluation, Z: Points, squares: Vector) -> Vector:
    """In feature space, from each point to the nearest of some training rows."""
    gram, rows = case.form.gram, np.unique(case.form.rows)
    rows = rows[:: 1 + rows.size // TILE]
    own = gram.as_given(gram.X[rows], rows).diagonal()
    return np.sqrt(np.maximum(squares + (own - 2 * gram.as_given(Z, rows)).min(axis=1), 0.0))
