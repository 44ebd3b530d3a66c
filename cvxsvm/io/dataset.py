"""The rows of a data file, with an account of how they were read."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Points, Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.io.text import quoted

type Task = Literal["classification", "regression", "unlabelled"]

_CLASSES_SHOWN = 12


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Dataset(Reportable):
    """What `read_data` returns.

    X: a `scipy.sparse.csr_array` from svmlight text, a dense array from a table.
    y: integers if every label is a whole number, else floats or text. None without labels.
    layout, label, notes: in words, how the file is laid out, where the labels were found, and
        what was left out or recoded.
    zero_based: whether the indices of svmlight text count from 0. None for a table.

    Args:
        path: the file.
        X: the rows.
        y: the labels or targets, or None.
        task: what the data were read for.
        layout: the format that was found, in words.
        label: where the labels were found, in words.
        notes: what was left out, or looks odd.
        zero_based: whether svmlight indices counted from 0.
    """

    path: str
    X: Points
    y: Any
    task: Task
    layout: str
    label: str
    notes: tuple[str, ...] = ()
    zero_based: bool | None = None

    def title(self) -> str:
        rows, features = self.X.shape
        return f"Read {self.path}: {counted(rows, 'row')}, {counted(features, 'feature')}"

    def classes(self) -> dict[Any, int]:
        """The number of rows of each class, in order. Of two classes the last is positive."""
        values, counts = np.unique(self.y, return_counts=True)
        return dict(zip(values.tolist(), counts.tolist(), strict=True))

    def report_rows(self) -> Rows:
        unused = "; not used" if self.task == "unlabelled" and self.y is not None else ""
        rows = [("format", self.layout), ("label", self.label + unused)]
        if self.task == "regression":
            rows.append(("targets", f"from {self.y.min():g} to {self.y.max():g}"))
        elif self.task == "classification":
            classes = self.classes()
            names = [quoted(name) if isinstance(name, str) else str(name) for name in classes]
            counts = zip(names[:_CLASSES_SHOWN], classes.values(), strict=False)
            listed = ", ".join(f"{name} ({counted(count, 'row')})" for name, count in counts)
            more = f", ... {len(classes):,} in all" * (len(classes) > _CLASSES_SHOWN)
            rows.append(("classes", listed + more))
            rows += [("positive class", names[1])] if len(classes) == 2 else []
        return rows + [("note", note) for note in self.notes]

    def to_dict(self) -> dict[str, Any]:
        rows, features = self.X.shape
        account: dict[str, Any] = {"format": self.layout, "label": self.label, "notes": self.notes}
        if self.task == "classification":
            classes = self.classes()
            account |= {"classes": list(classes), "class_rows": list(classes.values())}
            account["positive_class"] = max(classes) if len(classes) == 2 else None
        return plain({"file": self.path, "rows": rows, "features": features, **account})


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def whole_if_possible(labels: Vector) -> NDArray[Any]:
    """So that the classes of a file are 1 and 2, not 1.0 and 2.0."""
    whole = np.all((labels == np.floor(labels)) & (np.abs(labels) <= 2**53))
    return labels.astype(np.int64) if whole else labels
