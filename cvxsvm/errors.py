"""Every error that cvxsvm raises on purpose."""

from typing import Any


class CvxSVMError(Exception):
    """The base of all of cvxsvm's errors."""


class InvalidProblemError(CvxSVMError, ValueError):
    """The input is not something cvxsvm can work on. The message names the cause and the cure."""


class TooLargeError(InvalidProblemError):
    """The job is past a stated limit, or would not fit in memory."""


class MissingExtraError(CvxSVMError, ImportError):
    """A feature was used without the extra that it needs."""


class InfeasibleError(CvxSVMError):
    """No point satisfies the constraints.

    For a changed problem, `proved` is False if only floats say so.

    Args:
        message: what could not be satisfied.
        witness: for a hard margin, a point common to the convex hulls of both classes.
        weights: the share of each row in that point.
    """

    proved = True

    def __init__(self, message: str, witness: Any = None, weights: Any = None) -> None:
        super().__init__(message)
        self.witness = witness
        self.weights = weights


class NotCertifiedError(CvxSVMError):
    """The accuracy that was asked for could not be proved.

    Args:
        message: what was proved, and what stopped the solve.
        solution: the best answer found, if there is one.
    """

    path: Any = None  # From `solve_path`: the solutions found before this one.

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
        if solution is not None:
            self.add_note("The best answer found is this error's `solution`.")
