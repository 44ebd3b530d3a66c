"""Every public function, class and method says what each of its arguments is."""

import importlib
import inspect
import re
from annotationlib import Format

import cvxsvm
from cvxsvm._util.display import Reportable
from cvxsvm.formulations import Dual, Primal
from cvxsvm.variants.ranking import RankingProblem

PACKAGES = "adapters", "estimators", "io", "kernels", "plots", "testing", "theory", "variants"


def is_own_method(member):
    """A lambda in a class is the default of a field."""
    return (
        (inspect.isfunction(member) or inspect.ismethod(member))
        and member.__module__.startswith("cvxsvm")
        and member.__name__ != "<lambda>"
    )


def is_result(cls):
    """What prints as a report is returned by the package, but for a problem or an answer."""
    inputs = cvxsvm.Problem, cvxsvm.MulticlassProblem, cvxsvm.Answer
    return issubclass(cls, Reportable) and not issubclass(cls, inputs)


def callables(found):
    """A function; or a class's public methods, and its constructor if users call that."""
    if inspect.isfunction(found) or (inspect.isclass(found) and not is_result(found)):
        yield found
    if inspect.isclass(found):
        methods = inspect.getmembers(found, is_own_method)
        yield from (it for name, it in methods if name == "__call__" or not name.startswith("_"))


def public_objects():
    for module in (cvxsvm, *(importlib.import_module(f"cvxsvm.{it}") for it in PACKAGES)):
        for name in module.__all__:
            yield from callables(getattr(module, name))
    for cls in (Primal, Dual, RankingProblem):  # Public functions return these.
        yield from (it for it in callables(cls) if it is not cls)


def arguments(function):
    try:
        names = inspect.signature(function, annotation_format=Format.STRING).parameters
    except ValueError:  # An exception that has the built-in constructor.
        return []
    return [name for name in names if name not in ("self", "cls") and not name.startswith("_")]


def undocumented(function):
    section = (inspect.getdoc(function) or "").partition("Args:")[2]
    listed = re.findall(r"(?m)^    ([\w*][\w*, ]*): \S", re.split(r"\n\n(?=\S)", section)[0])
    return [it for it in arguments(function) if it not in re.findall(r"\w+", " ".join(listed))]


def test_each_argument_is_documented():
    gaps = {f"{it.__module__}.{it.__qualname__}": undocumented(it) for it in public_objects()}
    assert {name: missing for name, missing in gaps.items() if missing} == {}
    assert {"cvxsvm.problems.svc.SVCProblem", "cvxsvm.solution.Solution.predict"} <= gaps.keys()


def test_an_argument_counts_only_with_a_text_under_args():
    def example(a, b, c, *rest, empty, mentioned, elsewhere):
        """It uses `mentioned`.

        Args:
            a, b: two at once, and
                mentioned: on a further line.
            empty:
            *rest: the others.

        Returns:
            elsewhere: a result.
        """

    assert undocumented(example) == ["c", "empty", "mentioned", "elsewhere"]
