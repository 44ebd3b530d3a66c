"""Numbers as files spell them. Python's own `float` is too generous: it takes 1_0 and "nan"."""

import math
import re

from cvxsvm._util.limits import LARGEST_VALUE
from cvxsvm.io.text import quoted

# Of all texts made of these characters, `float` accepts just the decimal numbers.
NUMERAL = r"[-+.0-9eE]"

_ONLY_NUMERALS = re.compile(f"{NUMERAL}+")
_LOOKS_NUMERIC = re.compile(
    r"[-+−]?(?:[0-9]+(?:[.,'’ \u00a0\u202f][0-9]{3}(?![0-9]))*(?:[.,][0-9]+|\.)?|[.,][0-9]+)"
    r"(?:[eE][-+−]?[0-9]+)?"
)
_MISSING = frozenset(("", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "<na>"))
_INFINITE = frozenset(("inf", "infinity"))


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def is_infinite(text: str) -> bool:
    return text.lower().lstrip("+-") in _INFINITE


def to_number(text: str) -> float:
    """The value of a decimal number, or NaN for any other text."""
    try:
        return float(text) if _ONLY_NUMERALS.fullmatch(text) else math.nan
    except ValueError:
        return math.nan


def fault(text: str) -> str | None:
    """Why `text` cannot be used as a number, as the end of a sentence. None if it can."""
    if abs(value := to_number(text)) <= LARGEST_VALUE:
        return None
    if is_missing(text):
        return f"is missing{f' ({quoted(text)})' if text else ''}. Fill it in, or drop the row."
    if is_infinite(text) or not math.isnan(value):
        return f"is {quoted(text)}, past the limit of {LARGEST_VALUE:g}. Rescale, or drop the row."
    return f"is {quoted(text)}, which is not a number."


def looks_numeric(text: str) -> bool:
    """Whether a table's cell is a number, with either decimal mark and any digit grouping."""
    return _LOOKS_NUMERIC.fullmatch(text) is not None
