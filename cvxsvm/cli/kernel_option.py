"""--kernel: a name with its parameters as options, or a formula. It is parsed, never executed."""

import ast
import dataclasses
import re
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from cvxsvm import kernels
from cvxsvm._util.arrays import Points
from cvxsvm.cli.parser import flag, given
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.text import quoted
from cvxsvm.problems.arguments import scale_gamma

PARAMETERS = ("gamma", "degree", "coef0", "alpha", "q")

KERNELS: dict[str, Any] = {
    "linear": kernels.Linear,
    "poly": kernels.Polynomial,
    "rbf": kernels.RBF,
    "laplacian": kernels.Laplacian,
    "sigmoid": kernels.Sigmoid,
    "exponential": kernels.Exponential,
    "vovk": kernels.Vovk,
    "strong-fourier": kernels.StrongFourier,
    "weak-fourier": kernels.WeakFourier,
    "chi-squared": kernels.ChiSquared,
    "intersection": kernels.Intersection,
    "constant": kernels.Constant,
    "precomputed": kernels.Precomputed,
}

# The names of the classes count too, so that the kernel in a report can be pasted back.
_SPELLINGS = {
    spelling: name
    for name, kind in KERNELS.items()
    for spelling in (name.replace("-", "_"), kind.__name__.lower())
} | {"gaussian": "rbf", "chi2": "chi-squared"}

_LONGEST_FORMULA = 400


def kernel_from(
    args: Namespace, X: Points | None, default: str = "linear", stored: kernels.Kernel | None = None
) -> kernels.Kernel:
    """A parameter that is not given is that of `stored`, if that is a kernel of the same kind.

    Otherwise gamma is "scale" or, without X, the kernel's own default.
    """
    named = partial(_named, X=X, stored=stored)
    text, options = (args.kernel or default).strip(), given(args, *PARAMETERS)
    if re.fullmatch(r"[\w-]*", text):
        return named(text, [], options)
    if options:
        raise InvalidProblemError(
            f"{flag(next(iter(options)))} cannot go with a formula. Write it inside, as in "
            "--kernel 'rbf(gamma=0.5) + linear'."
        )
    try:
        if len(text) > _LONGEST_FORMULA:
            raise ValueError
        formula = ast.parse(re.sub("(?i)-(?=fourier|squared)", "_", text), mode="eval").body
        kernel = _value(formula, named)
    except InvalidProblemError:
        raise
    except SyntaxError, ValueError, TypeError, OverflowError:
        kernel = None
    if not isinstance(kernel, kernels.Kernel):
        raise InvalidProblemError(
            f"--kernel {quoted(text)} is not a formula of kernels, positive numbers, + and *, "
            f"such as 'rbf(0.5) + 2 * poly(degree=2)', of up to {_LONGEST_FORMULA} characters."
        )
    return kernel


def _value(node: ast.expr, named: Callable[..., Any]) -> Any:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return _value(left, named) + _value(right, named)
        case ast.BinOp(left, ast.Mult(), right):
            return _value(left, named) * _value(right, named)
        case ast.Name(name):
            return named(name, [], {})
        case ast.Call(ast.Name(name), values, keywords):
            options = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
            return named(name, [ast.literal_eval(value) for value in values], options)
        case ast.Constant(int(number) | float(number)):
            return float(number)
    raise ValueError


def _named(
    spelling: str, values: list[Any], options: dict[str, Any], X: Points | None, stored: Any
) -> Any:
    if (name := _SPELLINGS.get(spelling.lower().replace("-", "_"))) is None:
        raise InvalidProblemError(
            f"There is no kernel {quoted(spelling)}. Choose from {', '.join(KERNELS)}."
        )
    takes = [field.name for field in dataclasses.fields(KERNELS[name])]
    if any(option in takes[: len(values)] for option in options):
        raise InvalidProblemError(f"The {name} kernel is given a parameter twice. Keep one.")
    if unused := [option for option in options if option not in takes] or values[len(takes) :]:
        raise InvalidProblemError(
            f"The {name} kernel takes {', '.join(takes) or 'no parameters'}, so it has no use for "
            f"{unused[0]}. Drop that, or choose another --kernel."
        )
    options = dict(zip(takes, values, strict=False)) | options
    if type(stored) is KERNELS[name]:
        options = {parameter: getattr(stored, parameter) for parameter in takes} | options
    if "gamma" in takes and (X is not None or "gamma" in options):
        options["gamma"] = _gamma(options.get("gamma", "scale"), X)
    return KERNELS[name](**options)


def _gamma(value: Any, X: Points | None) -> float:
    if X is not None and value in ("scale", "auto"):
        return scale_gamma(X) if value == "scale" else 1 / X.shape[1]
    try:
        return float(value)
    except ValueError:
        words = "" if X is None else ", 'scale' or 'auto'"
        raise InvalidProblemError(f"gamma must be a number{words}, not {quoted(value)}.") from None
