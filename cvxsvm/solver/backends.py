"""The one file that knows OSQP and Clarabel."""

import copy
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import clarabel
import cvxpy as cp
import numpy as np
import osqp
import scipy.sparse as sp
from cvxpy.reductions.solution import Solution as CvxpyResult
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones

from cvxsvm._util.arrays import Indices, Vector, dense
from cvxsvm._util.threads import ForkSafeLock, interruptibly, one_blas_thread
from cvxsvm.errors import InvalidProblemError

DIVERGED = 1e100  # An iterate with a larger entry is of no use.
_OSQP_INFINITY = 1e30  # It prints an error for an equality beyond this.
_NEVER_INFEASIBLE = 1e-20  # In place of Clarabel's 1e-8, which a large optimum can meet.
_OSQP_SETTINGS = {
    # Its polish prints, can return zeros as optimal, and is the work of our refinement.
    "polishing": False,
    # A fixed interval, since one chosen by the clock would not be deterministic.
    "adaptive_rho_interval": 25,
    "check_termination": 10,
    # The problems are feasible, but a badly scaled one looks otherwise at the usual 1e-4.
    "eps_prim_inf": 1e-12,
    "eps_dual_inf": 1e-12,
    "verbose": False,
}
# Without scaling, tests or changes of ρ. A ρ from 0.1 to 1 does about as well, on either statement.
_FIXED_STEPS = {
    "scaling": 0,
    "adaptive_rho": 0,
    "check_termination": 0,
    "rho": 0.4,
    "max_iter": 30,
}
_lock = ForkSafeLock()


@contextmanager
def exclusive() -> Iterator[None]:
    """One solve at a time in this process, with BLAS on one thread.

    OSQP keeps the SIGINT handler it displaces in a single global, so overlapping solves lose it.
    """
    with _lock, one_blas_thread():
        yield


@dataclass(frozen=True, eq=False)
class Compiled:
    """CVXPY's problem for OSQP: minimise ½xᵀPx + q·x with Ax ≤ u, the first rows equal."""

    numbers: Vector  # The entries of P's upper triangle and of A, then q and u.
    P: sp.csc_matrix  # These two give the positions of those entries.
    A: sp.csc_matrix
    equalities: int
    invert: Callable[[Any], CvxpyResult]
    places: dict[int, Indices]  # Of each variable and multiplier, in OSQP's x followed by its y.
    constant: float = 0.0  # Of the objective.
    is_template: bool = False  # Whether other programmes share its P and A.

    def entries(self) -> tuple[Vector, Vector, Vector, Vector]:
        """Those of P, of A, of q and of u."""
        i, j, k = accumulate([self.P.data.size, self.A.data.size, self.A.shape[1]])
        return self.numbers[:i], self.numbers[i:j], self.numbers[j:k], self.numbers[k:]

    def point(self, values: dict[int, Any]) -> Vector:
        """x and then y, from values of variables and multipliers by their CVXPY ids."""
        point = np.zeros(sum(self.A.shape))
        for key, value in values.items():
            point[self.places[key][: np.size(value)]] = value
        return point

    def matrices(self) -> tuple[sp.csc_matrix, Vector, sp.csc_matrix, Vector]:
        """P's upper triangle, q, A and u."""
        P, A = copy.copy(self.P), copy.copy(self.A)
        P.data, A.data, q, upper = self.entries()
        return P, q, A, upper

    def cones(self) -> list[Any]:
        return linear_cones(self.equalities, self.A.shape[0])

    def has_pattern_of(self, other: Compiled) -> bool:
        return self.equalities == other.equalities and all(
            np.array_equal(getattr(own, name), getattr(theirs, name))
            for own, theirs in ((self.P, other.P), (self.A, other.A))
            for name in ("shape", "indices", "indptr")
        )

    def unpack(self, x: Vector, y: Vector) -> CvxpyResult:
        """The values and multipliers of the stated problem at OSQP's x and y."""
        solved = osqp.SolverStatus.OSQP_SOLVED
        info = SimpleNamespace(status_val=solved, obj_val=0, run_time=0, iter=0)
        return self.invert(SimpleNamespace(x=x, y=y, info=info))


def linear_cones(equalities: int, rows: int) -> list[Any]:
    return [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(rows - equalities)]


# `Problem.solve` is never called: it would reuse a solver with a stale status, warn, and write
# into the variables.
def _compile(problem: cp.Problem, solver: str) -> Any:
    if not problem.is_mixed_integer():
        with _lock:
            data, chain, inverse = problem.get_problem_data(solver, ignore_dpp=True, solver_opts={})
        if not data["param_prob"].is_mixed_integer():  # Compiling can bring in integers too.
            return data, chain, inverse
    raise InvalidProblemError(
        "Integer variables and finite sets make the problem non-convex. Relax them."
    )


def compile_for_osqp(problem: cp.Problem) -> Compiled:
    data, chain, inverse = _compile(problem, cp.OSQP)
    P = sp.csc_matrix(sp.triu(data["P"], format="csc"))
    A = sp.csc_matrix(sp.vstack([data["A"], data["F"]], format="csc"))
    P.sort_indices()
    A.sort_indices()
    numbers = np.concatenate([P.data, A.data, data["q"], data["b"], data["G"]])
    invert = partial(chain.invert, inverse_data=inverse)
    return Compiled(numbers, P, A, data["b"].size, invert, {}, float(inverse[-1]["offset"]))


def with_places(compiled: Compiled) -> Compiled:
    """CVXPY shows where it keeps things by unpacking a result that holds its own positions.

    What it clips or transforms on the way does not follow a second such result, and is left out.
    """

    def unpacked(point: Vector) -> dict[int, Any]:
        result = compiled.unpack(*np.split(point, [compiled.A.shape[1]]))
        values = result.primal_vars | result.dual_vars
        return {key: np.ravel(dense(value), "F") for key, value in values.items()}

    positions = np.arange(0.0, sum(compiled.A.shape))
    found, again = unpacked(positions), unpacked(2 * positions + 1)
    kept = (key for key, it in found.items() if ((it >= 0) & (again[key] == 2 * it + 1)).all())
    return replace(compiled, places={key: found[key].astype(np.intp) for key in kept})


def run_osqp(
    compiled: Compiled,
    accuracy: float,
    iterations: int,
    seconds: float,
    start: dict[int, Any] | None = None,
) -> Any:
    """OSQP's last iterate, whatever its status says. None if it could not start."""
    data = (*compiled.matrices(), compiled.equalities)
    point = compiled.point(start) if start else None
    return next(osqp_runs(*data, [(accuracy, iterations)], lambda: seconds, point), None)


def osqp_runs(
    P: sp.csc_matrix,
    q: Vector,
    A: sp.csc_matrix,
    upper: Vector,
    equalities: int,
    runs: Iterable[tuple[float, int]],
    seconds: Callable[[], float],
    start: Vector | None = None,
) -> Iterator[Any]:
    """Each run has an accuracy and a number of iterations, and goes on from the one before."""
    solver = None
    for accuracy, iterations in runs:
        limits = {
            "eps_abs": accuracy,
            "eps_rel": accuracy,
            "max_iter": iterations,
            "time_limit": min(seconds(), 1e10),  # Its own stand-in for none.
        }
        if solver is not None:
            solver.update_settings(**limits)
        elif (solver := _set_up(P, q, A, upper, equalities, limits)) is None:
            return
        elif start is not None:
            solver.warm_start(start[: q.size], start[q.size :])
        yield _solve(solver)


class Workspaces:
    """For many programmes from the same few templates, each with curvature up to about 1.

    Setting OSQP up takes five times as long as giving it new numbers.
    """

    def __init__(self) -> None:
        self._solvers: dict[int, tuple[Any, sp.csc_matrix]] = {}

    def run(self, compiled: Compiled, start: dict[int, Any]) -> Any:
        """As `run_osqp`, for a fixed number of iterations."""
        P, A, q, upper = compiled.entries()
        if (lower := _lower(upper, compiled.equalities)) is None:
            return None
        if solver := self._solvers.get(id(compiled.P), (None,))[0]:
            solver.update(Px=P, Ax=A, q=q, l=lower, u=upper)
        elif not (solver := _set_up(*compiled.matrices(), compiled.equalities, _FIXED_STEPS)):
            return None
        elif compiled.is_template:
            self._solvers[id(compiled.P)] = solver, compiled.P  # Which keeps its id from reuse.
        point = compiled.point(start)
        solver.warm_start(point[: q.size], point[q.size :])
        return _solve(solver)


def _lower(upper: Vector, equalities: int) -> Vector | None:
    lower = np.full(upper.size, -np.inf)
    lower[:equalities] = upper[:equalities]
    return lower if np.all(np.abs(lower[:equalities]) < _OSQP_INFINITY) else None


def _set_up(P: Any, q: Vector, A: Any, upper: Vector, equalities: int, settings: Any) -> Any:
    if (lower := _lower(upper, equalities)) is None:
        return None
    solver = osqp.OSQP(algebra="builtin")
    try:
        solver.setup(P, q, A, lower, upper, **_OSQP_SETTINGS | settings)
    except osqp.OSQPException:
        return None
    return solver


def _solve(solver: Any) -> Any:
    while True:
        with _lock:
            result = solver.solve(raise_error=False)
        if result.info.status_val != osqp.SolverStatus.OSQP_SIGINT:
            return result
        # OSQP catches Ctrl-C itself. Pass it on, and go on if the program's handler lets us.
        signal.raise_signal(signal.SIGINT)


def compile_for_clarabel(
    problem: cp.Problem,
) -> tuple[tuple[Any, ...], Any, Callable[[Any], CvxpyResult]]:
    """P's upper triangle, q, A, b, and the numbers of equalities and of inequalities; the cones;
    and the way back from Clarabel's last iterate."""
    data, chain, inverse = _compile(problem, cp.CLARABEL)

    def unpack(result: Any) -> CvxpyResult:  # Whatever its status says, as with OSQP.
        return chain.invert(SimpleNamespace(**vars(result) | {"status": "Solved"}), inverse)

    P = sp.triu(sp.csc_array(data.get("P", (data["c"].size,) * 2)), format="csc")
    linear = data["dims"].zero, data["dims"].nonneg
    return (P, data["c"], data["A"], data["b"], linear), dims_to_solver_cones(data["dims"]), unpack


def run_clarabel(
    P: Any,
    q: Vector,
    A: Any,
    b: Vector,
    cones: Any,
    accuracy: float,
    seconds: float,
    unit: float | None = None,
) -> Any:
    """With `unit`, it works in those units, and is slow to call the problem infeasible."""
    settings = clarabel.DefaultSettings()
    settings.tol_gap_rel = settings.tol_feas = accuracy
    settings.tol_gap_abs = accuracy / 1000  # So that the relative gap decides.
    settings.time_limit, settings.verbose = seconds, False
    if unit is not None:
        settings.tol_infeas_abs = settings.tol_infeas_rel = _NEVER_INFEASIBLE
    unit = unit or 1.0
    abandoned = threading.Event()

    def solve() -> Any:
        solver = clarabel.DefaultSolver(P, q / unit, A, b / unit, cones, settings)
        solver.set_termination_callback(lambda _: abandoned.is_set())
        return solver.solve()

    try:
        found = interruptibly(solve)
    finally:
        abandoned.set()
    parts = {name: getattr(found, name) for name in dir(found) if not name.startswith("_")}
    return SimpleNamespace(**parts | {name: unit * np.array(parts[name]) for name in "xsz"})
