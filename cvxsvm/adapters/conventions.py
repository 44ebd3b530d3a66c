"""Which reader an estimator gets. Look-alikes differ in signs, so none is guessed."""

from collections.abc import Callable
from typing import Any

from cvxsvm._util.validation import read_option
from cvxsvm.adapters import linear_estimators as linear
from cvxsvm.adapters.fitted import Fitted
from cvxsvm.adapters.kernel_estimators import KINDS, read_kernel_estimator
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError

_KERNEL_READERS = dict.fromkeys(KINDS, read_kernel_estimator)

_READERS: dict[str, dict[str, Callable[[Fitted], Reading]]] = {
    "scikit-learn": {
        **_KERNEL_READERS,
        "LinearSVC": linear.read_linear_svc,
        "LinearSVR": linear.read_linear_svr,
        "SGDClassifier": linear.read_sgd,
    },
    "scikit-learn-intelex": dict.fromkeys(("SVC", "NuSVC", "SVR", "NuSVR"), read_kernel_estimator),
    "skglm": {"LinearSVC": linear.read_skglm},
    "cvxsvm": {**_KERNEL_READERS},
}

CONVENTIONS = tuple(_READERS)

_OWN_PACKAGES = {"sklearn": "scikit-learn", "cvxsvm": "cvxsvm"}


def read_estimator(model: Any, X: Any, y: Any, sample_weight: Any, convention: Any) -> Reading:
    """`convention` is "library", or "library:Class" for a class that has a name of its own."""
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise InvalidProblemError(
            f"Expected a fitted estimator, a LIBSVM or LIBLINEAR model or the path of its file, "
            f"not {type(model).__name__}. For plain numbers use check(problem, Answer(...))."
        )
    name, package = type(model).__name__, type(model).__module__.partition(".")[0]
    if convention is None and package not in _OWN_PACKAGES:
        raise InvalidProblemError(
            f"{type(model).__module__}.{name} is not one of scikit-learn's own classes, and "
            "look-alikes differ in signs and intercepts. Say which it follows, with convention= "
            f"one of {', '.join(map(repr, CONVENTIONS))}, or use check(problem, Answer(...))."
        )
    library, _, kind = str(_OWN_PACKAGES[package] if convention is None else convention).partition(
        ":"
    )
    readers = _READERS[read_option(library, "convention", CONVENTIONS)]
    names = [base.__name__.removeprefix("Reference") for base in type(model).__mro__]
    kind = kind or next((name for name in names if name in readers), name)
    if kind not in readers:
        if hasattr(model, "estimator") or hasattr(model, "regressor"):
            cure = "Check each SVM inside it, on the rows and targets that it was given."
        else:
            example = f"{library}:{next(iter(readers))}"
            cure = f"If it is one of them under another name, say so: convention={example!r}."
        raise InvalidProblemError(
            f"{kind} is not supported. The {library} convention reads {', '.join(readers)}. {cure}"
        )
    return readers[kind](Fitted(model, kind, library, X, y, sample_weight))
