"""The catalogue as files, for solvers in other languages. docs/formats.md gives the format."""

import dataclasses
import hashlib
import json
import os
import shlex
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import cvxsvm
from cvxsvm._util.display import plain
from cvxsvm.io import FileError, read_text, write_answer, write_svmlight, write_weights
from cvxsvm.io.text import FilePath, write_text
from cvxsvm.testing.cases import KERNELS, Case, all_cases
from cvxsvm.testing.selection import catalogue

CASE_FORMAT = {"format": "cvxsvm-case", "version": 1}
INDEX_FORMAT = {"format": "cvxsvm-catalogue", "version": 1}

_INDEX = "catalogue.json"


def export_catalogue(folder: FilePath, **filters: Any) -> list[Path]:
    """Write a folder for each problem, with its certified answer, and return those folders.

    The filters are those of `catalogue`, but by default every problem is written. If that would
    replace a file that is not as an export left it, nothing is written.
    """
    names, root = catalogue(**{"everything": True, **filters}), Path(folder)
    with TemporaryDirectory() as draft:
        folders = [
            _export(case, Path(draft, case.name)) for case in all_cases() if case.name in names
        ]
        paths = (path for each in folders for path in sorted(each.iterdir()))
        texts = {path.relative_to(draft).as_posix(): read_text(path) for path in paths}
    texts[_INDEX] = _index({name: _digest(text) for name, text in texts.items()})
    _require_ours(root, texts)
    for name, text in texts.items():
        try:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FileError((root / name).parent, f"cannot be created: {error.strerror}.") from None
        write_text(root / name, text)
    return [root / each.name for each in folders]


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


def _export(case: Case, folder: Path) -> Path:
    folder.mkdir()
    problem = case.problem
    solution = cvxsvm.solve(problem, progress=False)
    kernel: Any = problem.kernel
    named = {"name": KERNELS[type(kernel)], **dataclasses.asdict(kernel)}
    write_svmlight(folder / "data.svm", problem.X, problem.y)
    write_answer(folder / "answer.json", solution)
    if weighted := bool(np.any(problem.sample_weight != 1)):
        write_weights(folder / "weights.txt", problem.sample_weight)

    settings = problem.to_dict() | {"model": case.model, "kernel": named, "weighted": weighted}
    certificate = solution.certificate
    optimum = {
        "objective": solution.objective,
        "lower": certificate.lower,
        "upper": certificate.upper,
    }
    about = {"name": case.name, "reveals": case.reveals, "stress": case.stress}
    _write_json(folder / "problem.json", CASE_FORMAT | about | settings | optimum)
    write_text(folder / "options.txt", shlex.join(_options(settings)) + "\n")
    return folder


def _options(settings: dict[str, Any]) -> list[str]:
    """The flags with which `cvxsvm check` states the same problem."""
    kernel = dict(settings["kernel"])
    names = ("model", "C", "nu", "epsilon", "loss", "intercept")
    flags = {name: settings[name] for name in names if name in settings}
    flags |= {"kernel": kernel.pop("name"), **kernel}
    flags |= {"weights": "weights.txt"} if settings["weighted"] else {}
    by_class = settings.get("class_weight") or {}
    return [f"--{name}={value}" for name, value in flags.items()] + [
        f"--class-weight={label}={weight}" for label, weight in by_class.items()
    ]


def _write_json(path: Path, document: dict[str, Any]) -> None:
    write_text(path, json.dumps(plain(document), indent=2) + "\n")
