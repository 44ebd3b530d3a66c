"""`cvxsvm consistency`."""

import runpy
from argparse import Namespace
from functools import partial

import numpy as np

from cvxsvm import plots, theory
from cvxsvm.cli.kernel_option import PARAMETERS, kernel_from
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import given
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.text import FileError
from cvxsvm.theory.experiment import allowed_schedule

_C = 100.0
_LARGEST_COUNT = 10**7  # Far more than could be trained, yet its arrays still fit in memory.


def run(args: Namespace) -> Outcome:
    if max([*(args.sizes or ()), args.repeats or 0]) > _LARGEST_COUNT:
        raise InvalidProblemError(f"--sizes and --repeats may be at most {_LARGEST_COUNT:,}.")
    distribution, machines = _distribution(args), None
    if given(args, "kernel", "beta", "c", *PARAMETERS):
        kernel, c = kernel_from(args, None, "rbf"), _C if args.c is None else args.c
        if args.beta is None:
            dimension = distribution.draw(2, np.random.default_rng(0))[0].shape[1]
            schedule = allowed_schedule(kernel, dimension, c)
        else:
            schedule = theory.Schedule(args.beta, c)
        machines = {repr(kernel): theory.Machine(kernel, schedule)}
    options = given(args, "sizes", "repeats", "seed")
    experiment = theory.consistency_experiment(distribution, machines, **options)
    return Outcome(
        kind="consistency",
        result=experiment,
        ok=True,
        panels=lambda: [partial(plots.consistency, experiment)],
    )


def _distribution(args: Namespace) -> theory.Distribution:
    name, noise = args.distribution or "disc", given(args, "noise")
    if name in ("disc", "checkerboard"):
        return getattr(theory, name)(**noise)
    if noise:
        raise InvalidProblemError("--noise is for the disc and the checkerboard. Drop it.")
    if name == "ramp":
        return theory.ramp()
    if not name.endswith(".py"):
        raise InvalidProblemError("--distribution is disc, checkerboard, ramp or a .py file.")
    try:
        found = runpy.run_path(name).get("distribution")
    except Exception as error:
        raise FileError(name, f"cannot be run: {type(error).__name__}: {error}.") from None
    if not isinstance(found, theory.Distribution):
        raise FileError(name, "must set `distribution` to a cvxsvm.theory.Distribution.")
    return found
