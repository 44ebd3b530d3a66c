"""The catalogue as files, for solvers in other languages. docs/formats.md gives the format."""

import dataclasses
import hashlib
import json
import math
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import cvxsvm
from cvxsvm._util.display import plain
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io import FileError, read_text, write_answer, write_svmlight, write_weights
from cvxsvm.io.text import FilePath, write_text
from cvxsvm.testing.cases import KERNELS, Case, case_of
from cvxsvm.testing.selection import catalogue

CASE_FORMAT = {"format": "cvxsvm-case", "version": 1}
INDEX_FORMAT = {"format": "cvxsvm-catalogue", "version": 1}

_INDEX = "catalogue.json"


def export_catalogue(folder: FilePath, **filters: Any) -> list[Path]:
    """Write a folder for each problem, with its certified answer, and return those folders.

    If that would replace a file that is not as an export left it, nothing is written.

    Args:
        folder: Where to put them. It is created if need be.
        filters: Those of `catalogue`, but here `everything` is True unless given.
    """
    cases = [case_of(problem) for problem in catalogue(**{"everything": True, **filters}).values()]
    texts = texts_of(cases, _write_solved)
    texts[_INDEX] = _index({name: _digest(text) for name, text in texts.items()})
    _write_all(Path(folder), texts)
    return [Path(folder, case.name) for case in cases]


def export_apart(folder: Path, case: Case) -> None:
    """Write one problem and its certified answer, in a folder of its name that no index lists."""
    _write_all(folder, texts_of([case], _write_solved))


def texts_of(cases: list[Case], write: Callable[[Case, Path], None]) -> dict[str, str]:
    """The files that `write` makes of each case, by their paths."""
    with TemporaryDirectory() as draft:
        paths = []
        for case in cases:
            write(case, own := Path(draft, case.name))
            paths += sorted(own.iterdir())
        return {path.relative_to(draft).as_posix(): read_text(path) for path in paths}


def _write_all(root: Path, texts: dict[str, str]) -> None:
    _require_ours(root, texts)
    for name, text in texts.items():
        write_in_new_folder(root / name, text)


def write_in_new_folder(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(path.parent, f"cannot be created: {error.strerror}.") from None
    write_text(path, text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _index(digests: dict[str, str]) -> str:
    cases = list(dict.fromkeys(name.partition("/")[0] for name in digests))
    return json.dumps(INDEX_FORMAT | {"cases": cases, "sha256": digests}, indent=2) + "\n"


def _require_ours(root: Path, texts: dict[str, str]) -> None:
    """A file may be replaced if it holds its new text already, or what the index records."""
    recorded: dict[str, str] = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # None, or someone else's.
        digests = json.loads(read_text(root / _INDEX))["sha256"]
        recorded = digests | {_INDEX: _digest(_index(digests))}
    for name, text in texts.items():
        with suppress(FileError):  # What cannot be read as text is not ours.
            if not os.path.lexists(root / name):
                continue
            if _digest(read_text(root / name)) in (_digest(text), recorded.get(name)):
                continue
        raise FileError(
            root / name,
            "this file is not recorded as an export's, or was changed since, so nothing was "
            "written. Move it away, or choose another folder.",
        )


def _write_solved(case: Case, folder: Path) -> None:
    solution: Any = cvxsvm.solve(case.problem, progress=False)
    parts = solution.solutions if case.scheme else [solution]
    # The optimum of several classes is the sum of their parts', rounded outwards.
    lower, upper = (
        math.fsum(getattr(part.certificate, end) for part in parts) for end in ("lower", "upper")
    )
    if case.scheme:
        lower, upper = math.nextafter(lower, -math.inf), math.nextafter(upper, math.inf)
    write_problem(case, folder, objective=solution.objective, lower=lower, upper=upper)
    write_answer(folder / "answer.json", solution)


def write_problem(case: Case, folder: Path, **optimum: float) -> None:
    """The files that state the problem."""
    require_writable(case)
    folder.mkdir()
    problem = case.problem
    kernel: Any = problem.kernel
    named = {"name": KERNELS[type(kernel)], **dataclasses.asdict(kernel)}
    write_svmlight(folder / "data.svm", problem.X, problem.y)
    if weighted := bool(np.any(problem.sample_weight != 1)):
        write_weights(folder / "weights.txt", problem.sample_weight)

    settings = problem.to_dict() | {"model": case.model, "kernel": named, "weighted": weighted}
    if (classes := getattr(problem, "classes", None)) is not None:
        settings["classes"] = classes
    about = {"name": case.name, "reveals": case.reveals, "stress": case.stress}
    _write_json(folder / "problem.json", CASE_FORMAT | about | settings | optimum)
    write_text(folder / "options.txt", shlex.join(_options(settings)) + "\n")


def require_writable(case: Case) -> None:
    if case.labels == "text":
        raise InvalidProblemError(
            f"{case.name} has text for labels, and data.svm can hold only numbers. Such problems "
            "are for solvers in Python."
        )
    if case.model is None or type(case.problem.kernel) not in KERNELS:
        raise InvalidProblemError(
            f"The files cannot state {case.problem.title()}. They take the five usual models, with "
            f"one of these kernels: {', '.join(KERNELS.values())}."
        )


def _options(settings: dict[str, Any]) -> list[str]:
    """The flags with which `cvxsvm check` states the same problem."""
    kernel = dict(settings["kernel"])
    names = ("model", "scheme", "C", "nu", "epsilon", "loss", "intercept")
    flags = {name: settings[name] for name in names if name in settings}
    flags |= {"kernel": kernel.pop("name"), **kernel}
    flags |= {"weights": "weights.txt"} if settings["weighted"] else {}
    if settings.get("intercept") == "penalized" and settings["intercept_scaling"] != 1:
        flags["intercept-scaling"] = settings["intercept_scaling"]
    if isinstance(by_class := settings.get("class_weight") or {}, str):
        flags["class-weight"], by_class = by_class, {}
    return [f"--{name}={value}" for name, value in flags.items()] + [
        f"--class-weight={label}={weight}" for label, weight in by_class.items()
    ]


def _write_json(path: Path, document: dict[str, Any]) -> None:
    write_text(path, json.dumps(plain(document), indent=2) + "\n")
