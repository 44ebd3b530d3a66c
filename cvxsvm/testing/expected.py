"""Expected failures: the problems that a solver is known to fail, each with a reason."""

import difflib
import os
import re
from collections.abc import Collection, Iterable, Mapping

from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.text import FileError, FilePath, quoted, read_text

type Expected = Mapping[str, str] | Iterable[str] | FilePath | None

_NAME_AND_REASON = re.compile(r"""(["']?)([^\s:,;#]+)\1(?:[\s:,;#]+(.*))?""")


def reasons_by_name(given: Expected, known: Collection[str]) -> dict[str, str]:
    """From a dict of reasons, some names, one name, or the path of a file."""
    if isinstance(given, str) and given in known:
        given = [given]
    if isinstance(given, str | os.PathLike):
        return _read(given, known)
    if not isinstance(given, Iterable | None):
        raise InvalidProblemError(
            "expected_failures must be names, a dict of reasons by name, or a file's path."
        )
    reasons = given if isinstance(given, Mapping) else dict.fromkeys(given or (), "")
    require_known(reasons, known, "expected_failures")
    return {name: str(reason) for name, reason in reasons.items()}


def require_known(names: Iterable[str], known: Collection[str], argument: str) -> None:
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InvalidProblemError(f"{argument}: {_unknown(str(name), known)}")


def _read(path: FilePath, known: Collection[str]) -> dict[str, str]:
    """A line holds a name and perhaps a reason, or starts with # and is a comment."""
    reasons: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        if not line.strip(",;") or line.startswith("#"):
            continue
        found = _NAME_AND_REASON.fullmatch(line)
        name, reason = (found[2], found[3] or "") if found else (line, "")
        if name not in known:
            hint = "A line holds a name and then a reason, or starts with #."
            raise FileError(path, f"{_unknown(name, known)} {hint}", number)
        if reason and all(word in known for word in re.findall(r"[^\s,;]+", reason)):
            raise FileError(path, "this line holds several names. Give one a line.", number)
        reasons[name] = reason
    return reasons


def _unknown(name: str, known: Collection[str]) -> str:
    closest = difflib.get_close_matches(name[:100], known, 1)
    return f"no problem is called {quoted(name)}." + "".join(f" Is it {it!r}?" for it in closest)
