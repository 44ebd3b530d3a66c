"""The stated limits, and the tests that refuse a job which memory or the install cannot carry."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from cvxsvm.errors import MissingExtraError, TooLargeError

MAX_FEATURES = 50_000_000  # Columns of X, or of an explicit feature map: w is held dense.
LARGEST_VALUE = 1e50  # Squares of products of such values stay finite.

_ALWAYS_FITS = 2**25
_CACHES = 4  # A solve holds two, and needs room beside them.
# Versions 2 and 1 of Linux's control groups, by the controllers that /proc/self/cgroup names.
_CGROUP_FILES = {
    "": ("sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}


def fits(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= free_memory()


def require_memory(n_bytes: float, job: str, cure: str) -> None:
    """Refuse `job` if it needs more memory than is free."""
    if not fits(n_bytes):
        free = free_memory()
        raise TooLargeError(
            f"{job} needs about {n_bytes / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB "
            f"is free. {cure}"
        )


def free_memory() -> int:
    """What the machine has, or what `ulimit` or a container leaves this process if that is less."""
    return max(min([psutil.virtual_memory().available, *_under_ulimits(), *_under_cgroups()]), 0)


def _under_ulimits() -> Iterator[int]:
    process = psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken


def _under_cgroups(root: Path = Path("/")) -> Iterator[int]:
    """Every group above the process's own binds it too. Cached files give way, so do not count."""
    own = root / "proc/self/cgroup"
    for line in own.read_text().splitlines() if own.exists() else ():
        _, controllers, name = line.split(":", 2)
        if (files := _CGROUP_FILES.get(controllers)) is None:
            continue
        mount, limit_file, used_key = files
        for group in (Path(name), *Path(name).parents):
            folder = root / mount / group.relative_to("/")
            with suppress(OSError, ValueError):  # Not mounted here, or with the limit "max".
                limit = int((folder / limit_file).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield limit - int(counts.get(used_key, 0))


def affordable(n_bytes: int) -> int:
    """As much of this as a cache may take."""
    return n_bytes if n_bytes <= _ALWAYS_FITS else min(n_bytes, free_memory() // _CACHES)


def require_extra(module: str, extra: str, feature: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{feature} needs {module}, which is not installed. In a clone of cvxsvm, run: "
            f'pip install ".[{extra}]"'
        )
