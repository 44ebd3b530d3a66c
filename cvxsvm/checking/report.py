"""The verdict on an answer, and its causes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.display import Reportable, Rows, plain, printable
from cvxsvm.certificate import Certificate
from cvxsvm.errors import InvalidProblemError

VERDICTS = ("pass", "stationary", "low_precision", "undecided", "fail")  # From best to worst.

_MOST_PARTS_LISTED = 12


@dataclass(frozen=True)
class Cause:
    """A code for programs and a sentence for people.

    Args:
        code: one of those that docs/checking.md lists.
        sentence: what was found, with its numbers.
    """

    code: str
    sentence: str

    def __str__(self) -> str:
        return printable(f"{self.code}: {self.sentence}")

    def __repr__(self) -> str:
        return printable(f"Cause(code={self.code!r}, sentence={self.sentence!r})")


@dataclass(frozen=True)
class Measure:
    """One pass mark and the answer's figure. Rounding may have moved that figure by `doubt`.

    Args:
        name: what was measured.
        value: the answer's figure.
        limit: the mark.
        doubt: how far rounding may have moved the figure.
    """

    name: str
    value: float
    limit: float
    doubt: float = 0.0

    @staticmethod
    def of_worst(name: str, values: Vector, limit: float, doubts: Vector) -> Measure:
        """The worst of several values, each with a doubt of its own.

        Args:
            name: what was measured.
            values: one for each row.
            limit: the mark.
            doubts: one for each value.
        """
        value = float(np.maximum(values.max(), 0.0))
        moved = (values + doubts).max() if value <= limit else (values - doubts).max()
        return Measure(name, value, limit, abs(float(np.maximum(moved, 0.0)) - value))

    @property
    def miss(self) -> float:
        """The value in multiples of its mark."""
        return float(np.nan_to_num(self.value / (self.limit + 1e-300), nan=np.inf, posinf=np.inf))

    def rank(self) -> tuple[int, float]:
        return VERDICTS.index(self.verdict), self.miss

    @property
    def verdict(self) -> str:
        if self.value + self.doubt <= self.limit:
            return "pass"
        return "undecided" if self.value - self.doubt <= self.limit else "fail"

    def __repr__(self) -> str:
        return printable(f"<{self.name}: {self}>")

    def __str__(self) -> str:
        relation = "within" if self.value <= self.limit else "ABOVE"
        text = f"{self.value:.1e}, {relation} the mark of {self.limit:.1e}"
        return text + (f", give or take {self.doubt:.1e}" if self.verdict == "undecided" else "")


def worst(measures: Iterable[Measure]) -> str:
    return max(measures, key=Measure.rank).verdict


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Report(Reportable):
    """What `check` returns.

    Args:
        verdict: "pass", "stationary" (the optimality conditions hold, but the kernel is
            indefinite), "low_precision" (right but for rounded kernel values or vectors),
            "undecided" (float64 cannot tell, or a changed problem lacks a proof) or "fail".
        subject: the problem, in words.
        certificate: None for an indefinite kernel, a changed problem or decision values alone, or
            if the answer lacks the problem's shape.
        measures: each mark that decided, with the answer's figure.
        f_error: the largest |f − f*| at a training row, for the nearest optimal model. None if the
            verdict needed no solve.
        causes: the most likely first.
        notes: what this problem or this answer left untested.
        worst_rows: the rows that miss their optimality condition most, each with a description.
        name: of this part, in a report on several.
        parts: for several sub-problems, their reports. The certificate, the measures and the worst
            rows are then those of the worst part.
    """

    verdict: str
    subject: str
    certificate: Certificate | None = None
    measures: tuple[Measure, ...] = ()
    f_error: float | None = None
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    worst_rows: tuple[tuple[int, str], ...] = ()
    name: str = ""
    parts: tuple[Report, ...] = ()

    @property
    def ok(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """`assert check(...)` must not succeed for a wrong answer."""
        return self.ok

    @staticmethod
    def combine(parts: Mapping[str, Report], subject: str | None = None) -> Report:
        """One report for named sub-problems, with the verdict of the worst.

        Args:
            parts: the reports, by name.
            subject: a title for the whole.
        """
        if not parts:
            raise InvalidProblemError("There are no reports to combine.")
        named = tuple(replace(report, name=name) for name, report in parts.items())
        ranked = sorted(named, key=_badness, reverse=True)
        if len(named) == 1:
            return replace(ranked[0], name="", subject=subject or ranked[0].subject, parts=named)
        causes: dict[str, Cause] = {}
        notes: dict[str, list[str]] = {}
        for part in ranked:
            for cause in part.causes:
                causes.setdefault(cause.code, Cause(cause.code, f"{part.name}: {cause.sentence}"))
        for part in named:
            for note in part.notes:
                notes.setdefault(note, []).append(part.name)
        return replace(
            ranked[0],
            subject=subject or f"{len(named)} sub-problems",
            name="",
            f_error=max((it.f_error for it in named if it.f_error is not None), default=None),
            causes=tuple(causes.values()),
            notes=tuple(_where(names, len(named)) + note for note, names in notes.items()),
            parts=named,
        )

    def failed(self, cause: Cause) -> Report:
        """This report as a "fail", with `cause` first.

        Args:
            cause: why it fails.
        """
        return replace(self, verdict="fail", causes=(cause, *self.causes))

    def title(self) -> str:
        return f"{self.verdict.upper()}: {self.subject}"

    def report_rows(self) -> Rows:
        rows = [(cause.code, cause.sentence) for cause in self.causes]
        if len(self.parts) > 1:
            rows += self._part_rows()
        rows += [(measure.name, str(measure)) for measure in self.measures]
        if (certificate := self.certificate) is not None:
            objectives = f"primal {certificate.primal:.10g}, dual {certificate.dual:.10g}"
            rows.append(("relative gap", f"{certificate.relative_gap:.1e} ({objectives})"))
        rows += [(f"row {row}", text) for row, text in self.worst_rows]
        return rows + [("note", note) for note in self.notes]

    def _part_rows(self) -> Rows:
        ranked = sorted(self.parts, key=_badness, reverse=True)
        rows = [("part", f"{part.name}: {part.summary()}") for part in ranked[:_MOST_PARTS_LISTED]]
        if hidden := len(ranked) - len(rows):
            rows.append(("part", f"and {hidden} more, none worse"))
        return [*rows, ("worst part", f"{ranked[0].name}: {ranked[0].subject}")]

    def summary(self) -> str:
        """The verdict, the first cause and the gap, in a few words."""
        words = [self.verdict, *(c.code for c in self.causes[:1] if c.code != self.verdict)]
        if self.certificate is not None:
            words.append(f"relative gap {self.certificate.relative_gap:.1e}")
        return ", ".join(words)

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "verdict": self.verdict,
                "ok": self.ok,
                "name": self.name,
                "subject": self.subject,
                "causes": [vars(cause) for cause in self.causes],
                "measures": [vars(measure) for measure in self.measures],
                "f_error": self.f_error,
                "notes": self.notes,
                "worst_rows": [{"row": row, "text": text} for row, text in self.worst_rows],
                "certificate": self.certificate,
                "parts": self.parts,
            }
        )


def _badness(report: Report) -> tuple[int, float]:
    gap = float("inf") if report.certificate is None else report.certificate.relative_gap
    return VERDICTS.index(report.verdict), gap


def _where(names: list[str], total: int) -> str:
    if len(names) == total:
        return ""
    return f"{', '.join(names)}: " if len(names) <= 3 else f"In {len(names)} of {total} parts: "
