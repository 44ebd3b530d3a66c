"""The one file that knows OSQP and Clarabel."""

import copy
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import clarabel
import cvxpy as cp
import numpy as np
import osqp
import scipy.sparse as sp
from cvxpy.reductions.solution import Solution as CvxpyResult
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import dims_to_solver_cones
from threadpoolctl import ThreadpoolController

from cvxsvm._util.arrays import Indices, Vector

DIVERGED = 1e100  # An iterate with a larger entry is of no use.
_OSQP_INFINITY = 1e30  # It prints an error for an equality beyond this.
_LOCK = threading.RLock()


@contextmanager
def exclusive() -> Iterator[None]:
    """One solve at a time in this process, on one BLAS thread.

    OSQP keeps the SIGINT handler it displaces in a single global, so overlapping solves lose it.
    NumPy and SciPy each bring a pool of threads, and the two slow each other tenfold.
    """
    with _LOCK, _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@dataclass(frozen=True, eq=False)
class Compiled:
    """CVXPY's problem for OSQP: minimise ½xᵀPx + q·x with Ax ≤ u, the first rows equal."""

    numbers: Vector  # The entries of P's upper triangle and of A, then q and u.
    P: sp.csc_matrix  # These two give the positions of those entries.
    A: sp.csc_matrix
    equalities: int
    invert: Callable[[Any], CvxpyResult]
    places: dict[int, Indices]  # Of each variable and multiplier, in OSQP's x followed by its y.

    def matrices(self) -> tuple[sp.csc_matrix, Vector, sp.csc_matrix, Vector]:
        """P's upper triangle, q, A and u."""
        P, A = copy.copy(self.P), copy.copy(self.A)
        P.data, A.data, q, upper = np.split(self.numbers, np.cumsum([P.nnz, A.nnz, A.shape[1]]))
        return P, q, A, upper

    def cones(self) -> list[Any]:
        inequalities = self.A.shape[0] - self.equalities
        return [clarabel.ZeroConeT(self.equalities), clarabel.NonnegativeConeT(inequalities)]

    def has_pattern_of(self, other: "Compiled") -> bool:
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


# `Problem.solve` is never called: it would reuse a solver with a stale status, warn, and write
# into the variables.
def compile_for_osqp(problem: cp.Problem) -> Compiled:
    with _LOCK:
        data, chain, inverse = problem.get_problem_data(cp.OSQP, solver_opts={})
    P = sp.csc_matrix(sp.triu(data["P"], format="csc"))
    A = sp.csc_matrix(sp.vstack([data["A"], data["F"]], format="csc"))
    P.sort_indices()
    A.sort_indices()
    numbers = np.concatenate([P.data, A.data, data["q"], data["b"], data["G"]])
    invert = partial(chain.invert, inverse_data=inverse)
    return Compiled(numbers, P, A, data["b"].size, invert, {})


def with_places(compiled: Compiled) -> Compiled:
    """CVXPY shows where it keeps things by unpacking a result that holds its own positions."""
    m, n = compiled.A.shape
    result = compiled.unpack(np.arange(0.0, n), np.arange(0.0, m) + n)
    positions = result.primal_vars | result.dual_vars
    places = {key: np.ravel(value).astype(np.intp) for key, value in positions.items()}
    return replace(compiled, places=places)


def run_osqp(
    compiled: Compiled,
    accuracy: float,
    iterations: int,
    seconds: float,
    start: dict[int, Any] | None = None,
) -> Any:
    """OSQP's last iterate, whatever its status says. None if it could not start.

    `start` has values of variables and multipliers of constraints, by their CVXPY ids.
    """
    P, q, A, upper = compiled.matrices()
    if not np.all(np.abs(upper[: compiled.equalities]) < _OSQP_INFINITY):
        return None
    lower = np.where(np.arange(upper.size) < compiled.equalities, upper, -np.inf)
    settings = {
        "eps_abs": accuracy,
        "eps_rel": accuracy,
        "max_iter": iterations,
        "time_limit": min(seconds, 1e10),  # Its own stand-in for none.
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
    solver = osqp.OSQP(algebra="builtin")
    with _LOCK:
        try:
            solver.setup(P, q, A, lower, upper, **settings)
        except osqp.OSQPException:
            return None
        if start:
            point = np.zeros(q.size + upper.size)
            for key, value in start.items():
                point[compiled.places[key][: np.size(value)]] = value
            solver.warm_start(point[: q.size], point[q.size :])
        result = solver.solve(raise_error=False)
    if result.info.status_val == osqp.SolverStatus.OSQP_SIGINT:  # OSQP catches Ctrl-C itself.
        raise KeyboardInterrupt
    return result


def compile_for_clarabel(
    problem: cp.Problem,
) -> tuple[tuple[Any, ...], Callable[[Any], CvxpyResult]]:
    """P's upper triangle, q, A, b and the cones; and the way back from Clarabel's last iterate."""
    with _LOCK:
        data, chain, inverse = problem.get_problem_data(cp.CLARABEL, solver_opts={})

    def unpack(result: Any) -> CvxpyResult:  # Whatever its status says, as with OSQP.
        parts = {name: getattr(result, name) for name in dir(result) if not name.startswith("_")}
        return chain.invert(SimpleNamespace(**parts | {"status": "Solved"}), inverse)

    P = sp.triu(sp.csc_array(data.get("P", (data["c"].size,) * 2)), format="csc")
    return (P, data["c"], data["A"], data["b"], dims_to_solver_cones(data["dims"])), unpack


def run_clarabel(
    P: Any, q: Vector, A: Any, b: Vector, cones: Any, accuracy: float, seconds: float
) -> Any:
    settings = clarabel.DefaultSettings()
    settings.tol_gap_rel = settings.tol_feas = accuracy
    settings.tol_gap_abs = accuracy / 1000  # So that the relative gap decides.
    settings.time_limit, settings.verbose = seconds, False
    return clarabel.DefaultSolver(P, q, A, b, cones, settings).solve()
