"""`scipy.sparse`, loaded at first use. It takes longer to import than all else in a check."""

import sys
from importlib import import_module
from typing import Any

import numpy as np


def issparse(value: Any) -> bool:
    """No sparse array can exist before its module is loaded."""
    is_array = isinstance(value, np.ndarray)  # The usual case, and the quickest.
    return not is_array and "scipy.sparse" in sys.modules and __getattr__("issparse")(value)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # The import system's own questions.
        raise AttributeError(name)
    return getattr(import_module("scipy.sparse"), name)
