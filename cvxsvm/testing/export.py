"""The catalogue as files, for solvers in other languages. docs/formats.md gives the format."""

import dataclasses
import json
import shlex
from pathlib import Path
from typing import Any

import numpy as np

import cvxsvm
from cvxsvm._util.display import plain
from cvxsvm.io import FileError, write_answer, write_svmlight, write_weights
from cvxsvm.io.text import FilePath, write_text
from cvxsvm.testing.cases import KERNELS, Case, all_cases, catalogue

CASE_FORMAT = {"format": "cvxsvm-case", "version": 1}
INDEX_FORMAT = {"format": "cvxsvm-catalogue", "version": 1}


def export_catalogue(folder: FilePath, **filters: Any) -> list[Path]:
    """Write a folder for each problem, with its certified answer, and return those folders.

    The filters are those of `catalogue`, but by default every problem is written.
    """
    names, root = catalogue(**{"everything": True, **filters}), Path(folder)
    folders = [_export(case, root / case.name) for case in all_cases() if case.name in names]
    _write_json(root / "catalogue.json", INDEX_FORMAT | {"cases": list(names)})
    return folders


def _export(case: Case, folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(folder, f"cannot be created: {error.strerror}.") from None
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
