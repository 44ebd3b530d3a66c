"""The primal and the Wolfe dual.

The plain C-SVC pair comes first, as a textbook has it. Every model and every subproblem is solved
through the general pair after it, which the tests hold equal to the plain one on C-SVC.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector
from cvxsvm.problems import QP


def plain_primal(X: Matrix, y: Vector, C: float) -> cp.Problem:
    """Minimise ½‖w‖² + CΣξᵢ subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    objective = cp.sum_squares(w) / 2 + C * cp.sum(xi)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0])


def plain_dual(K: Matrix, y: Vector, C: float) -> cp.Problem:
    """Maximise Σαᵢ − ½αᵀQα subject to 0 ≤ α ≤ C and y·α = 0, where Qᵢⱼ = yᵢyⱼKᵢⱼ."""
    alpha = cp.Variable(len(y))
    objective = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(np.outer(y, y) * K)) / 2
    return cp.Problem(cp.Maximize(objective), [alpha >= 0, alpha <= C, y @ alpha == 0])


Values = dict[str, Any]  # By name: the value of a variable, or the multiplier of a constraint.


@dataclass(frozen=True, eq=False)
class Statement:
    """A CVXPY problem, with its variables, its constraints and its objective's terms by name."""

    cvxpy_problem: cp.Problem
    variables: dict[str, cp.Variable]
    constraints: dict[str, cp.Constraint]
    terms: dict[str, cp.Expression]

    @staticmethod
    def of(objective: cp.Objective, constraints: dict[str, Any], **terms: Any) -> Statement:
        problem = cp.Problem(objective, list(constraints.values()))
        variables = {variable.name(): variable for variable in problem.variables()}
        return Statement(problem, variables, constraints, terms)

    @property
    def objective(self) -> cp.Objective:
        return self.cvxpy_problem.objective

    def items(self) -> Iterable[tuple[str, Any]]:
        return (self.variables | self.constraints).items()


def state_primal(qp: QP, features: Points, intercept_scaling: float = 0.0) -> Statement:
    """Minimise ½‖w‖² + Σ Cⱼ·ℓ(ξⱼ) subject to sⱼ(w·φⱼ + b) ≥ pⱼ − ξⱼ and ξ ≥ 0.

    For classification s = y and p = 1. Regression has two constraints a row, s = ±1 and p = ±y − ε.
    The ν-models have p without its constant, and one more variable t: ε, or −ρ. They and one-class
    add a linear term in b or t, whose weights are e; problems/standard_form.py has it in full. The
    multiplier of the margin constraint is α.
    """
    s, p, C, e = qp.signs, qp.targets, qp.C, qp.rhs
    w = cp.Variable(features.shape[1], name="w")
    b = cp.Variable(name="b")
    t = cp.Variable(name="t")
    xi = cp.Variable(qp.size, name="xi")

    objective = penalty = cp.sum_squares(w) / 2
    margin = cp.multiply(s, features @ w + b if e.size or intercept_scaling else features @ w)
    if intercept_scaling:
        objective += cp.square(b) / (2 * intercept_scaling**2)
    if e.sum():  # One-class: −νWρ, with ρ = −b.
        objective += e.sum() * b
    if e.size == 2:  # The ν-models.
        objective += (e[0] - e[1]) * t
        margin += t

    if qp.hard:
        return Statement.of(cp.Minimize(objective), {"margin": margin >= p}, penalty=penalty)
    loss = C @ qp.loss.atom(xi)
    constraints = {"margin": margin >= p - xi, "slack": xi >= 0}
    return Statement.of(cp.Minimize(objective + loss), constraints, penalty=penalty, loss=loss)


def state_dual(
    qp: QP,
    K: Matrix | None = None,
    features: Points | None = None,
    intercept_scaling: float = 0.0,
) -> Statement:
    """Maximise p·α − ½αᵀQα subject to 0 ≤ α ≤ C and s·α = Σe, where Qⱼₗ = sⱼsₗKⱼₗ.

    Σe is 0 but for one-class. The ν-models fix Σα too, and a smooth loss takes off ½Σ dⱼαⱼ².

    Given features in place of K, αᵀQα is written as ‖Σ sⱼαⱼφⱼ‖². The multiplier of the balance
    constraint is b, and that of the mass constraint is t.
    """
    s, p, C, e = qp.signs, qp.targets, qp.C, qp.rhs
    alpha = cp.Variable(qp.size, name="alpha")

    if K is None:
        assert features is not None
        half_square = cp.sum_squares(features.T @ cp.multiply(s, alpha)) / 2
    else:  # K is semidefinite by a theorem or by our own test; CVXPY's is blind to its scale.
        half_square = cp.quad_form(alpha, cp.psd_wrap(np.outer(s, s / 2) * K))
    objective = p @ alpha - half_square
    if intercept_scaling:
        objective -= cp.square(intercept_scaling * s @ alpha) / 2
    if qp.loss.smooth:
        objective -= (qp.ridge / 2) @ cp.square(alpha)

    constraints = {"sign": alpha >= 0}
    if qp.loss.bounded:
        constraints["cap"] = alpha <= C
    if e.size:
        constraints["balance"] = s @ alpha == e.sum()
    if e.size == 2:
        constraints["mass"] = cp.sum(alpha) == e[0] - e[1]
    return Statement.of(cp.Maximize(objective), constraints, penalty=half_square)


def values_at(qp: QP, a: Vector, w: Vector | None, offsets: Vector, r: Vector) -> Values:
    """What the variables and multipliers of both statements are at a point with residuals r."""
    b = offsets.mean() if offsets.size else 0.0
    t = (offsets[0] - offsets[1]) / 2 if offsets.size == 2 else 0.0
    slope, xi = r - qp.ridge * a, np.maximum(r, 0.0)
    unused = 0.0 if qp.loss.smooth else qp.U - a
    primal = {"w": w, "b": b, "t": t, "xi": xi, "margin": a, "slack": unused}
    dual = {"alpha": a, "sign": np.maximum(-slope, 0.0), "cap": np.maximum(slope, 0.0)}
    return primal | dual | {"balance": b, "mass": t}
