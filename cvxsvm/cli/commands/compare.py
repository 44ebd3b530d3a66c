"""`cvxsvm compare`."""

from argparse import Namespace

import cvxsvm  # Its names load on first use, so a bad file is refused before CVXPY loads.
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import given
from cvxsvm.cli.pictures import require_drawable, solution_panels
from cvxsvm.cli.problem_options import problem_from
from cvxsvm.problems import MulticlassProblem


def run(args: Namespace) -> Outcome:
    data, problem = problem_from(args)
    options = given(args, "tol", "f_tol", "time_limit")
    if isinstance(problem, MulticlassProblem):
        require_drawable(args.plot, len(problem.parts))
        parts = cvxsvm.compare(problem, **options)
        return Outcome(kind="comparison", result=parts, ok=parts.agree, data=data)
    comparison = cvxsvm.compare(problem, **options)
    return Outcome(
        kind="comparison",
        result=comparison,
        ok=comparison.agree,
        data=data,
        panels=lambda: solution_panels(comparison.dual),
    )
