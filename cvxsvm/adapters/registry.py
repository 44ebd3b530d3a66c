"""Which adapter a model or a file gets. Look-alikes differ in signs, so none is guessed."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from cvxsvm._util.validation import read_option
from cvxsvm.adapters import (
    dlib,
    liblinear,
    libsvm,
    onnx,
    opencv,
    pipelines,
    scikit_learn,
    skglm,
    spark,
    wrappers,
)
from cvxsvm.adapters.adapter import Adapter
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile
from cvxsvm.io.other_formats import other_than_json
from cvxsvm.io.text import FileError, quoted

ENTRY_POINTS = "cvxsvm.adapters"

# In the order in which they are asked. Wrappers come before what they wrap, and binary formats
# before those that need the file as text.
_adapters = [
    *(pipelines.ADAPTER, wrappers.ADAPTER),
    *(scikit_learn.ADAPTER, scikit_learn.INTELEX, skglm.ADAPTER, scikit_learn.CVXSVM),
    *(onnx.ADAPTER, libsvm.ADAPTER, liblinear.ADAPTER, opencv.ADAPTER, dlib.ADAPTER, spark.ADAPTER),
]


def register(adapter: Adapter) -> Adapter:
    """Teach `check_model` another library, and return the adapter.

    Args:
        adapter: it is asked before all others, and replaces any that has its name.
    """
    if not isinstance(adapter, Adapter):
        raise InvalidProblemError(f"Expected an Adapter, not {type(adapter).__name__}.")
    _adapters[:] = [adapter, *(other for other in _adapters if other.name != adapter.name)]
    return adapter


def registered() -> tuple[Adapter, ...]:
    """All adapters in the order in which they are asked, with those of installed packages last."""
    return tuple(_in_turn())


def _in_turn() -> Iterator[Adapter]:
    yield from _adapters
    yield from _installed()  # Other packages are imported only if nothing above will do.


@cache
def _installed() -> tuple[Adapter, ...]:
    from importlib.metadata import entry_points

    return tuple(point.load() for point in entry_points(group=ENTRY_POINTS))


def adapter_for(model: Any, convention: str | None) -> Adapter:
    """`convention` is "library", or "library:Class" for a class that has a name of its own."""
    own = next((adapter for adapter in _in_turn() if adapter.recognises(model)), None)
    if own is not None and (convention is None or own.unwrap):
        return own
    if own is None and convention is None:
        raise _unknown(model)
    readers = {adapter.name: adapter for adapter in reversed(registered()) if adapter.read}
    named = readers[read_option(str(convention).partition(":")[0], "convention", (*readers,))]
    if named is own or (named.look_alikes and (own is None or own.look_alikes)):
        return named
    raise InvalidProblemError(
        f"This is a {own.name.upper() if own else 'foreign'} model, not one of {convention!r}. "
        "Leave `convention` out."
    )


def adapter_for_file(file: ModelFile) -> Adapter | None:
    """None for text that no adapter knows."""
    unreadable = None
    for adapter in _in_turn():
        try:
            if adapter.load and adapter.recognises_file(file):
                return adapter
        except FileError as error:  # It is not text, but a later adapter may know its bytes.
            unreadable = error
    if unreadable:
        raise unreadable
    return None


def unknown_file(file: ModelFile) -> FileError:
    if cause := other_than_json(file.text):
        return FileError(file.path, cause)
    words = file.text.split(maxsplit=1)
    return FileError(
        file.path,
        "a LIBSVM model starts with 'svm_type', a LIBLINEAR model with 'solver_type' and an OpenCV "
        f"model with '<?xml' or '%YAML', but this file "
        f"{f'starts with {quoted(words[0])}' if words else 'is empty'}.",
        1 + file.text.count("\n", 0, file.text.find(words[0])) if words else 1,
    )


def _unknown(model: Any) -> InvalidProblemError:
    if isinstance(model, type) or not hasattr(model, "predict"):
        return scikit_learn.not_a_model(model)
    names = ", ".join(repr(adapter.name) for adapter in registered() if adapter.look_alikes)
    return InvalidProblemError(
        f"{type(model).__module__}.{type(model).__name__} is not one of scikit-learn's own "
        "classes, and look-alikes differ in signs and intercepts. Say which it follows, with "
        f"convention= one of {names}; or register an adapter, or use check(problem, Answer(...))."
    )
