"""From the sub-problems of a model to one report."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cvxsvm.adapters.adapter import Inner
from cvxsvm.adapters.decisions import confirmed
from cvxsvm.adapters.reading import Reading
from cvxsvm.checking import Report, check_each
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.report import VERDICTS


@dataclass(frozen=True, eq=False)
class Member:
    """One SVM, and the wrappers around it with their names, from the inside out."""

    reading: Reading
    wrappers: tuple[tuple[str, Inner], ...] = ()

    def inside(self, wrapper: str, inner: Inner) -> Member:
        return Member(self.reading, (*self.wrappers, (wrapper, inner)))

    @property
    def title(self) -> str:
        several = [wrapper for wrapper, inner in self.wrappers if inner.name]
        return " of ".join([*reversed(several), self.reading.name])

    @property
    def hints(self) -> list[str]:
        return [*self.reading.hints, *(hint for _, inner in self.wrappers for hint in inner.hints)]

    def named(self, reports: list[Report]) -> Iterator[tuple[str, Report]]:
        """Each report under its full name, with its rows counted in the caller's X."""
        parts, outer = self.reading.parts, [inner for _, inner in self.wrappers]
        path = [inner.name for inner in reversed(outer) if inner.name]
        for part, report in zip(parts, reports, strict=False):
            for rows in (part.rows, *(inner.rows for inner in outer)):
                if rows is not None:
                    worst = tuple((int(rows[k]), text) for k, text in report.worst_rows)
                    report = replace(report, worst_rows=worst)
            own = part.name if len(reports) == len(parts) else "all classes"
            yield ", ".join(path if path and len(reports) == 1 else [*path, own]), report


def judge(members: list[Member], marks: Marks, n_jobs: int | None = None) -> Report:
    claims = [claim for member in members for claim in member.reading.claims()]
    checked = iter(check_each(claims, marks, n_jobs))
    named: dict[str, Report] = {}
    notes: list[str] = []
    hints: list[str] = []
    for member in members:
        reading, count = member.reading, len(member.reading.claims())
        reports = list(itertools.islice(checked, count))
        reports = confirmed(reading, reports * (len(reading.parts) // count), marks.kkt_tol)
        if count < len(reports):  # One machine has all the scores.
            reports = [max(reports, key=lambda it: (VERDICTS.index(it.verdict), len(it.causes)))]
        named.update(member.named(reports))
        notes += [*reading.notes, *(it for _, inner in member.wrappers for it in inner.notes)]
        if not all(reports):
            for _, inner in member.wrappers:
                inner.vouch()
            hints += member.hints
    first = members[0]
    if len(named) == 1:
        about = claims[0][0].title()
    else:
        n, d = first.reading.X.shape
        about = f"{len(named):,} sub-problems" + f" of {n:,} × {d:,}" * (len(members) == 1)
    report = Report.combine(named, f"{first.title}, {about}")
    return replace(report, notes=(*dict.fromkeys(notes + hints), *report.notes))
