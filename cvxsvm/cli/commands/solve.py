"""`cvxsvm solve`."""

from argparse import Namespace
from functools import partial

import cvxsvm  # Its names load on first use, so a bad file is refused before CVXPY loads.
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import given
from cvxsvm.cli.pictures import require_drawable, solution_panels
from cvxsvm.cli.problem_options import problem_from
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.problems import MulticlassProblem


def run(args: Namespace) -> Outcome:
    data, problem = problem_from(args)
    options = given(args, "tol", "f_tol", "time_limit")
    if isinstance(problem, MulticlassProblem):
        require_drawable(args.plot, len(problem.parts))
        if args.save is not None:
            raise InvalidProblemError(
                "--save takes one problem, and these data have several classes."
            )
        parts = cvxsvm.solve(problem, **options)
        return Outcome(kind="solution", result=parts, ok=True, data=data)
    try:
        solution, complaint = cvxsvm.solve(problem, **options), ""
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        solution, complaint = error.solution, str(error)
    return Outcome(
        kind="solution",
        result=solution,
        save=None if args.save is None else partial(solution.save, args.save),
        ok=not complaint,
        data=data,
        complaint=complaint,
        panels=lambda: solution_panels(solution),
    )
