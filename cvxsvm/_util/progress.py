"""The one progress bar."""

import sys
from typing import Any

from tqdm import tqdm

QUIET_SECONDS = 2.0  # A shorter job shows no bar unless one was asked for.


def is_shown(progress: bool | None) -> bool:
    return sys.stderr is not None and sys.stderr.isatty() if progress is None else progress


def progress_bar(total: float, progress: bool | None, **layout: Any) -> Any:
    """By default it shows on a terminal, after `QUIET_SECONDS`."""
    delay = QUIET_SECONDS if progress is None else 0
    return tqdm(total=total, leave=False, disable=not is_shown(progress), delay=delay, **layout)
