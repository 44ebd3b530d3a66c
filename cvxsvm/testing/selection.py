"""The filters that choose from the catalogue what a solver supports."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.limits import require_extra
from cvxsvm._util.validation import read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import MODELS
from cvxsvm.testing.cases import INTERCEPTS, KERNELS, LABELS, LOSSES, SCHEMES, all_cases
from cvxsvm.testing.expected import Expected, reasons_by_name, require_known

Names = str | Iterable[str] | None


def catalogue(
    *,
    models: Names = None,
    kernels: Names = None,
    losses: Names = None,
    intercepts: Names = None,
    sample_weight: bool = True,
    class_weight: bool = True,
    hard_margin: bool | None = None,
    stress: bool | None = None,
    everything: bool = False,
    sparse: bool = False,
    labels: Names = None,
    multiclass: Names | bool = False,
    exclude: Names = None,
    only: Names = None,
) -> dict[str, Any]:
    """Small revealing problems by name. The filters say what the solver supports.

    Args:
        models: Any of "svc" (the default), "nu-svc", "svr", "nu-svr" and "one-class".
        kernels: Any of "linear", "rbf" (the default is both), "poly" and "precomputed".
        losses: Any of "hinge" (the default) and "squared_hinge".
        intercepts: Any of "free" (the default), "none" and "penalized".
        sample_weight: False leaves out the problems with a weight for each row.
        class_weight: False leaves out the problems with a weight for each class.
        hard_margin: True adds problems with C = inf.
        stress: True adds extreme problems, which established libraries also fail.
        everything: True opens each of the filters above that is not given. It leaves the next
            three alone, since they change the types that a solver is handed.
        sparse: True adds problems whose X is a SciPy CSR array.
        labels: Of two classes: any of "signs" (−1 and +1, the default), "numbers" and "text".
        multiclass: Adds a `MulticlassProblem`'s schemes: any of "one-vs-one" and "one-vs-rest".
            True stands for "one-vs-one".
        exclude: Names to leave out.
        only: Names to take, whatever the other filters say.
    """

    def chosen(given: Any, name: str, choices: Iterable[str], usual: Iterable[str]) -> set[str]:
        if given is None:
            return set(choices if everything else usual)
        return {read_option(item, name, tuple(choices)) for item in _listed(given)}

    models = chosen(models, "models", MODELS, ["svc"])
    kernels = chosen(kernels, "kernels", KERNELS.values(), ["linear", "rbf"])
    losses = chosen(losses, "losses", LOSSES, ["hinge"])
    intercepts = chosen(intercepts, "intercepts", INTERCEPTS, ["free"])
    labels = chosen("signs" if labels is None else labels, "labels", LABELS, ())
    multiclass = SCHEMES[0] if multiclass is True else multiclass or ()
    schemes = {None, *chosen(multiclass, "multiclass", SCHEMES, ())}
    hard_margin, stress = (everything if flag is None else flag for flag in (hard_margin, stress))
    require_known(exclude := _listed(exclude or ()), all_names(), "exclude")
    names = [
        case.name
        for case in all_cases()
        if case.model in models
        and KERNELS[type((problem := case.problem).kernel)] in kernels
        and case.part.loss in losses
        and case.part.intercept in intercepts
        and (sample_weight or np.all(problem.sample_weight == 1))
        and (class_weight or not getattr(problem, "class_weight", None))
        and (hard_margin or not case.part.form.hard)
        and (stress or not case.stress)
        and (sparse or not sp.issparse(problem.X))
        and (case.labels is None or case.labels in labels)
        and case.scheme in schemes
        and case.name not in exclude
    ]
    if only is not None:
        require_known(names := _listed(only), all_names(), "only")
    if not names:  # An empty suite would pass any solver.
        raise InvalidProblemError(
            'No problem of the catalogue passes these filters. Widen them; kernels="linear" has '
            "problems for every model."
        )
    return {case.name: case.problem for case in all_cases() if case.name in names}


def all_names() -> list[str]:
    return [case.name for case in all_cases()]


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def parametrize(
    argument: str = "problem", *, expected_failures: Expected = None, **filters: Any
) -> Any:
    """A pytest decorator that runs a test once for each problem of `catalogue(**filters)`.

    Args:
        argument: The name of the test's argument that receives the problem.
        expected_failures: As for `run_suite`. Each becomes a strict `xfail`, so that a test which
            starts to pass is reported.
        filters: Those of `catalogue`.
    """
    require_extra("pytest", "test", "cvxsvm.testing.parametrize")
    import pytest

    marks = {
        name: pytest.mark.xfail(reason=reason, strict=True)
        for name, reason in reasons_by_name(expected_failures, all_names()).items()
    }
    cases = [
        pytest.param(problem, id=name, marks=marks.get(name, ()))
        for name, problem in catalogue(**filters).items()
    ]
    return pytest.mark.parametrize(argument, cases)
