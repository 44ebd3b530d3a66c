"""How results present themselves: as text, as a notebook table, and as JSON data."""

import html
import math
import sys
import textwrap
from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

Rows = list[tuple[str, str]]

_WIDTH = 100


class Reportable(ABC):
    """A result with a title and labelled rows. A row with an empty label is a sentence."""

    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def report_rows(self) -> Rows: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as plain data that `json.dumps` accepts in strict mode."""

    def __repr__(self) -> str:
        return printable(f"<{self.title()}>")

    def __str__(self) -> str:
        rows = self.report_rows()
        label_width = max((len(label) for label, _ in rows), default=0)
        lines = [self.title()]
        for label, text in rows:
            lead = f"  {label:<{label_width}}  " if label else "  "
            lines += textwrap.wrap(
                text,
                _WIDTH,
                initial_indent=lead,
                subsequent_indent=" " * len(lead),
                break_on_hyphens=False,
            )
        return printable("\n".join(lines))

    def _repr_html_(self) -> str:
        left = 'style="text-align:left"'
        body = "".join(
            f"<tr><th {left}>{html.escape(label)}</th><td {left}>{html.escape(text)}</td></tr>"
            for label, text in self.report_rows()
        )
        return f"<table><caption {left}>{html.escape(self.title())}</caption>{body}</table>"


def printable(text: str) -> str:
    """The text with an escape for each character that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def plain(value: Any) -> Any:
    """JSON data. Fractions, and the floats that JSON lacks, become text: "1/3", "inf", "nan"."""
    if isinstance(value, Reportable):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Fraction):
        return f"{value.numerator}/{value.denominator}"
    return value if value is None or isinstance(value, str | int) else str(value)


def show_vector(values: Any, most: int = 6) -> str:
    shown = ", ".join(f"{value + 0.0:.6g}" for value in values[:most])
    return f"({shown})" if len(values) <= most else f"({shown}, ... {len(values):,} in all)"
