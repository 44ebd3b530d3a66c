"""What an adapter is, and what it is given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cvxsvm._util.arrays import Indices
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile


@dataclass(frozen=True, eq=False)
class Training:
    """What the caller says that a model was fitted on, exactly as it was given.

    Args:
        X: the rows.
        y: the labels or targets, or None for a one-class model.
        sample_weight: one weight a row, or None.
        convention: the adapter that the caller named, if any.
        settings: the further keywords of `check_model`, such as `C`. None counts as not given.
    """

    X: Any
    y: Any = None
    sample_weight: Any = None
    convention: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def unstored(
        self,
        subject: str,
        required: Iterable[str] = (),
        optional: Mapping[str, Any] | None = None,
        called: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """The settings that a model does not keep. Any other that was given is refused.

        Args:
            subject: how a message should speak of the model.
            required: the names of those that the caller must give.
            optional: the names of the others, with their defaults.
            called: what the library calls some of them, for messages.
        """
        given = {name: value for name, value in self.settings.items() if value is not None}
        required, optional, called = tuple(required), dict(optional or {}), called or {}
        if missing := tuple(name for name in required if name not in given):
            words = (f"{it} ({called[it]} in training)" if it in called else it for it in missing)
            raise MissingSettingError(f"{subject} does not store {' and '.join(words)}.", missing)
        if unused := [name for name in given if name not in (*required, *optional)]:
            raise InvalidProblemError(
                f"{subject} has no use for {' and '.join(unused)}: the model stores that, or its "
                "problem has no such setting. Leave it out."
            )
        return optional | given


class MissingSettingError(InvalidProblemError):
    """`names` lists the arguments that are needed. `fits` says which values would do, if known."""

    def __init__(self, cause: str, names: tuple[str, ...] = (), fits: str = "") -> None:
        super().__init__(cause, names, fits)
        self.cause, self.names, self.fits = cause, names, fits

    def __str__(self) -> str:
        example = ", ".join(f"{name}=..." for name in self.names)
        return f"{self.cause} Give what was used: {example} {self.fits}".rstrip()


@dataclass(frozen=True, eq=False)
class Inner:
    """One of the models inside a wrapper.

    Args:
        model: the model itself, which any adapter may read.
        training: what the wrapper fitted it on.
        name: its name in a report. A wrapper that holds only one may leave this empty.
        rows: the row of the wrapper's X behind each of its rows, if they are not the same.
        notes: shown with any verdict.
        hints: why `training` might be wrong, shown unless the model passes.
        vouch: called only if the model seems wrong. It raises if `training` cannot be trusted.
    """

    model: Any
    training: Training
    name: str = ""
    rows: Indices | None = None
    notes: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    vouch: Callable[[], None] = lambda: None


@dataclass(frozen=True, eq=False, kw_only=True)
class Adapter:
    """How one library's models are read. Give it either `read` or `unwrap`.

    Args:
        name: the library's name, as `convention=` takes it.
        recognises: whether an object is one of its models. This should not import the library.
        read: from a model and its `Training` to a `Reading`.
        unwrap: for a model that holds others, from it and its `Training` to each `Inner` one.
        recognises_file: whether a `ModelFile` is in its format.
        load: from such a file to a model that `recognises` accepts. The model's `task` must be
            "classification", "regression" or "unlabelled", so that the data can be read for it.
        look_alikes: whether `convention=` may apply it to objects that it does not recognise.
    """

    name: str
    recognises: Callable[[Any], bool] = lambda model: False
    read: Callable[[Any, Training], Reading] | None = None
    unwrap: Callable[[Any, Training], Iterable[Inner]] | None = None
    recognises_file: Callable[[ModelFile], bool] = lambda file: False
    load: Callable[[ModelFile], Any] | None = None
    look_alikes: bool = False

    def __post_init__(self) -> None:
        if (self.read is None) == (self.unwrap is None):
            raise InvalidProblemError(f"The adapter {self.name!r} needs one of read and unwrap.")


def package_of(model: Any) -> str:
    """Where its class comes from. Unlike `isinstance`, this needs no import."""
    return type(model).__module__.partition(".")[0]
