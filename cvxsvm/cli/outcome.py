"""What a command hands back to be printed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cvxsvm._util.display import Reportable
from cvxsvm.cli.pictures import Panel
from cvxsvm.io import Dataset
from cvxsvm.io.answers import JSON_VERSION


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`save` and `panels` are called after printing, so a file that fails loses no result."""

    kind: str  # Names the JSON format.
    result: Reportable
    ok: bool
    data: Dataset | None = None
    complaint: str = ""
    save: Callable[[], None] | None = None
    panels: Callable[[], list[Panel]] = list

    def __str__(self) -> str:
        return f"{self.data}\n\n{self.result}" if self.data else str(self.result)

    def document(self) -> dict[str, Any]:
        heading = {"format": f"cvxsvm-{self.kind}", "version": JSON_VERSION}
        return (
            heading | self.result.to_dict() | ({"data": self.data.to_dict()} if self.data else {})
        )
