"""The stated limits, and the tests that refuse a job which memory or the install cannot carry."""

from importlib.util import find_spec

import psutil

from cvxsvm.errors import MissingExtraError, TooLargeError

MAX_FEATURES = 50_000_000  # Columns of X, or of an explicit feature map: w is held dense.
LARGEST_VALUE = 1e50  # Squares of products of such values stay finite.

_ALWAYS_FITS = 2**27


def require_memory(n_bytes: float, job: str, cure: str) -> None:
    """Refuse `job` if it needs more memory than is free."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := psutil.virtual_memory().available):
        raise TooLargeError(
            f"{job} needs about {n_bytes / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB "
            f"is free. {cure}"
        )


def require_extra(module: str, extra: str, feature: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{feature} needs {module}, which is not installed. In a clone of cvxsvm, run: "
            f'pip install ".[{extra}]"'
        )
