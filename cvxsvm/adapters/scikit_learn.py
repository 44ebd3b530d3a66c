"""scikit-learn's SVMs, and the libraries whose classes have the same attributes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from cvxsvm.adapters import linear_estimators as linear
from cvxsvm.adapters.adapter import Adapter, Training, package_of
from cvxsvm.adapters.fitted import Fitted
from cvxsvm.adapters.kernel_estimators import KINDS, read_kernel_estimator
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError

type Readers = Mapping[str, Callable[[Fitted], Reading]]  # By the name of the class.


def estimator_adapter(name: str, readers: Readers, package: str | None = None) -> Adapter:
    """For classes in scikit-learn's style. Those of `package` need no `convention`."""
    return Adapter(
        name=name,
        recognises=lambda model: package_of(model) == package and hasattr(model, "predict"),
        read=partial(_read, name, readers),
        look_alikes=True,
    )


def _read(library: str, readers: Readers, model: Any, training: Training) -> Reading:
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise not_a_model(model)
    names = [base.__name__.removeprefix("Reference") for base in type(model).__mro__]
    kind = (training.convention or "").partition(":")[2]
    kind = kind or next((name for name in names if name in readers), type(model).__name__)
    if kind not in readers:
        if hasattr(model, "estimator") or hasattr(model, "regressor"):
            cure = "Check each SVM inside it, on the rows and targets that it was given."
        else:
            example = f"{library}:{next(iter(readers))}"
            cure = f"If it is one of them under another name, say so: convention={example!r}."
        raise InvalidProblemError(
            f"{kind} is not supported. The {library} convention reads {', '.join(readers)}. {cure}"
        )
    training.unstored(type(model).__name__)
    fitted = Fitted(model, kind, library, training.X, training.y, training.sample_weight)
    return readers[kind](fitted)


def not_a_model(model: Any) -> InvalidProblemError:
    return InvalidProblemError(
        f"Expected a fitted model of a library that cvxsvm reads, or the path of its file, not "
        f"{type(model).__name__}. For plain numbers use check(problem, Answer(...))."
    )


_KERNEL_READERS = dict.fromkeys(KINDS, read_kernel_estimator)
_LINEAR_READERS = {
    "LinearSVC": linear.read_linear_svc,
    "LinearSVR": linear.read_linear_svr,
    "SGDClassifier": linear.read_sgd_classifier,
    "SGDRegressor": linear.read_sgd_regressor,
    "SGDOneClassSVM": linear.read_sgd_one_class,
}

ADAPTER: Adapter = estimator_adapter(
    "scikit-learn", {**_KERNEL_READERS, **_LINEAR_READERS}, "sklearn"
)
INTELEX: Adapter = estimator_adapter(
    "scikit-learn-intelex", dict.fromkeys(("SVC", "NuSVC", "SVR", "NuSVR"), read_kernel_estimator)
)
CVXSVM: Adapter = estimator_adapter("cvxsvm", _KERNEL_READERS, "cvxsvm")
