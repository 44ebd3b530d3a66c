"""A problem with its answer and its bounds, as one JSON file. docs/formats.md gives the format."""

import dataclasses
import json
import math
from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm import __version__, kernels
from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Points
from cvxsvm._util.display import plain
from cvxsvm._util.validation import as_points
from cvxsvm.arithmetic.ball import TINY
from cvxsvm.arithmetic.rational import rationals
from cvxsvm.certificate import Certificate
from cvxsvm.errors import InvalidProblemError
from cvxsvm.exact.program import coefficients, feasible_near, state_of
from cvxsvm.io.answers import answer_in, parse_document
from cvxsvm.io.text import FileError, FilePath, read_text, write_text
from cvxsvm.problems import MODELS, Answer, Problem
from cvxsvm.problems.answer import sparse_document, sparse_from
from cvxsvm.problems.gram import Gram

_FORMAT = "cvxsvm-saved"
_KERNELS: dict[str, Any] = {
    "constant": kernels.Constant,
    "linear": kernels.Linear,
    "poly": kernels.Polynomial,
    "rbf": kernels.RBF,
    "laplacian": kernels.Laplacian,
    "exponential": kernels.Exponential,
    "vovk": kernels.Vovk,
    "strong-fourier": kernels.StrongFourier,
    "weak-fourier": kernels.WeakFourier,
    "chi-squared": kernels.ChiSquared,
    "intersection": kernels.Intersection,
    "sigmoid": kernels.Sigmoid,
    "precomputed": kernels.Precomputed,
    "sum": kernels.Sum,
    "product": kernels.Product,
}


def write_saved(
    path: FilePath,
    problem: Problem,
    answer: Answer,
    certificate: Certificate,
    solve: dict[str, Any],
) -> None:
    """`solve` holds what was asked of the solve, and how it went."""
    document = {
        "format": _FORMAT,
        "version": 1,
        "cvxsvm": __version__,
        "problem": _problem_document(problem),
        # `verify` takes w whole.
        "answer": answer.to_dict() | ({} if answer.w is None else {"w": answer.w.tolist()}),
        "proof": plain(_proof(certificate)),
        "solve": plain(solve),
    }
    lines = (
        f"  {json.dumps(key)}: {json.dumps(value, allow_nan=False)}"
        for key, value in document.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_saved(path: FilePath) -> tuple[Problem, Answer, dict[str, Any]]:
    """The bounds in the file are not read: they are proved afresh."""
    text = read_text(path)
    floats = parse_document(path, text, (_FORMAT,))
    try:
        document = json.loads(text)  # Labels and counts keep their type.
        return (
            _problem(dict(document["problem"])),
            answer_in(path, floats["answer"]),
            dict(document["solve"]),
        )
    except FileError:
        raise
    except InvalidProblemError as error:
        raise FileError(path, str(error)) from None
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise FileError(path, f"it is not as `save` writes it ({error!r}).") from None


def _proof(certificate: Certificate) -> dict[str, Any]:
    """Exactly feasible multipliers, and the bounds that weak duality gives with them."""
    pair, form = certificate.pair, certificate.pair.form
    if certificate.bits:
        z = state_of(pair)[0]
    else:  # The point that the certificate's balls hold.
        at_bound = pair.a.mid == form.U
        may_move = pair.a.radius > np.where(at_bound, form.C_enclosure.radius, 0.0)
        z = feasible_near(form, np.where(at_bound, form.exact_C(), rationals(pair.a.mid)), may_move)
    proof = {
        "lower": certificate.lower,
        "upper": certificate.upper,
        # Balls can show that P − D is tiny, but not that it is 0.
        "w_error": max(certificate.by_gap.radius, 0.0 if form.gram.rational else TINY**0.5),
        "shift": certificate.shift,
        "coef": [str(value) for value in coefficients(form, z)],
    }
    return proof if form.gram.centre is None else proof | {"centre": form.gram.centre}


def _problem_document(problem: Problem) -> dict[str, Any]:
    model = next((name for name, kind in MODELS.items() if problem.name == kind.name), None)
    if model is None:
        raise InvalidProblemError(
            f"The file format has no {problem.name}. Store the solution's to_dict() as JSON."
        )
    settings = problem.arguments()
    X, kernel, by_class = settings.pop("X"), settings.pop("kernel"), settings.get("class_weight")
    if isinstance(by_class, dict):
        settings["class_weight"] = list(by_class.items())
    document = plain(settings)
    if "y" in document and not np.array_equal(np.array(document["y"], object), problem.y):
        raise InvalidProblemError("Only labels that are numbers or text can be saved.")
    return {
        "model": model,
        "kernel": _kernel_document(kernel),
        **document,
        "column_names": problem.form.gram.names,
        "X": sparse_document(X) if sp.issparse(X) else X.tolist(),
    }


def _kernel_document(kernel: Any) -> Any:
    if not isinstance(kernel, kernels.Kernel):
        return kernel
    if (name := next((it for it, kind in _KERNELS.items() if type(kernel) is kind), None)) is None:
        raise InvalidProblemError(
            "A saved file holds no code, so it cannot hold a kernel of your own. State the problem "
            'with problem.gram() and kernel="precomputed", and save that.'
        )
    fields = (field.name for field in dataclasses.fields(kernel))  # type: ignore[arg-type]
    return {"name": name} | {it: _kernel_document(getattr(kernel, it)) for it in fields}


def _problem(given: dict[str, Any]) -> Problem:
    model, kernel, names = (
        MODELS[given.pop("model")],
        _kernel(given.pop("kernel")),
        given.pop("column_names"),
    )
    if given.get("C") == "inf":
        given["C"] = math.inf
    if isinstance(by_class := given.get("class_weight"), list):
        given["class_weight"] = {
            k: Fraction(*map(int, it.split("/"))) if isinstance(it, str) else it
            for k, it in by_class
        }
    gram = Gram.of(kernel, as_points(_points(given.pop("X"))), names and tuple(names))
    return model(X=gram, **given)  # type: ignore[call-arg]


def _kernel(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return _KERNELS[given["name"]](
        **{key: _kernel(it) for key, it in given.items() if key != "name"}
    )


def _points(given: Any) -> Points:
    return sparse_from(given) if isinstance(given, dict) else given
