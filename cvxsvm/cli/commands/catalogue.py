"""`cvxsvm catalogue`."""

import shlex
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cvxsvm._util.display import Reportable, Rows
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import filters_from
from cvxsvm.io.dataset import counted
from cvxsvm.testing import export_catalogue


def run(args: Namespace) -> Outcome:
    export = _Export(args.folder, export_catalogue(args.folder, **filters_from(args)))
    return Outcome(kind="export", result=export, ok=True)


@dataclass(frozen=True, repr=False)
class _Export(Reportable):
    folder: str
    cases: list[Path]

    def title(self) -> str:
        return (
            f"Wrote {counted(len(self.cases), 'problem')} with certified answers to {self.folder}"
        )

    def report_rows(self) -> Rows:
        return [
            ("index", "catalogue.json lists them; each has a folder"),
            ("to start", f"cd {shlex.quote(str(self.cases[0]))}"),
            ("then", "cvxsvm check data.svm YOUR_ANSWER.json @options.txt"),
        ]

    def to_dict(self) -> dict[str, Any]:
        return {"folder": self.folder, "cases": [case.name for case in self.cases]}
