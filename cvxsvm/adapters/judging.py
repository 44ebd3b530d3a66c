"""From the sub-problems of a model to one report."""

import itertools
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

from cvxsvm._util.on_demand import OnDemand
from cvxsvm.adapters.adapter import Inner
from cvxsvm.adapters.decisions import confirmed
from cvxsvm.adapters.reading import Reading
from cvxsvm.certificate import Certificate
from cvxsvm.checking import Report, check
from cvxsvm.checking.marks import Marks
from cvxsvm.checking.report import VERDICTS
from cvxsvm.errors import InvalidProblemError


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


def judge(members: list[Member], marks: Marks, n_jobs: Any = None) -> Report:
    if not (n_jobs is None or (isinstance(n_jobs, numbers.Integral) and n_jobs)):
        raise InvalidProblemError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    checked = _checked([member.reading for member in members], marks, n_jobs)
    named: dict[str, Report] = {}
    notes: list[str] = []
    hints: list[str] = []
    for member in members:
        reading, count = member.reading, len(member.reading.claims())
        reports = list(itertools.islice(checked, count))
        for k, report in enumerate(reports):
            if isinstance(report.certificate, _Figures):
                report.certificate.belongs_to(reading.claims(), k, marks)
        reports = confirmed(reading, reports * (len(reading.parts) // count), marks.kkt_tol)
        if count < len(reports):  # One machine has all the scores.
            reports = [max(reports, key=lambda it: (VERDICTS.index(it.verdict), len(it.causes)))]
        named.update(member.named(reports))
        notes += reading.notes
        if not all(reports):
            for _, inner in member.wrappers:
                inner.vouch()
            hints += member.hints
    first = members[0]
    if len(named) == 1:
        about = first.reading.claims()[0][0].title()
    else:
        n, d = first.reading.X.shape
        about = f"{len(named):,} sub-problems" + f" of {n:,} × {d:,}" * (len(members) == 1)
    report = Report.combine(named, f"{first.title}, {about}")
    return replace(report, notes=(*dict.fromkeys(notes + hints), *report.notes))


def _checked(readings: list[Reading], marks: Marks, n_jobs: Any) -> Iterator[Report]:
    """A report for each claim. Only those claims that are being judged exist at one time."""
    jobs = (
        (problem, answer, marks, isinstance(reading.parts, OnDemand) and len(claims) > 1)
        for reading in readings
        for claims in [reading.claims()]
        for problem, answer in claims
    )
    if sum(len(reading.claims()) for reading in readings) == 1:
        return itertools.starmap(_check, jobs)
    from joblib import Parallel, delayed

    workers = Parallel(n_jobs, prefer="processes", max_nbytes=None)
    return iter(workers(delayed(_check)(*job) for job in jobs))


def _check(problem: Any, answer: Any, marks: Marks, light: bool) -> Report:
    report = check(problem, answer, **vars(marks))
    if light and isinstance(report.certificate, Certificate):
        return replace(report, certificate=_Figures(report.certificate))
    return report


# What a certificate holds, or keeps once it is computed, that refers to the rows.
_HEAVY = ("pair", "by_gap", "local_bound", "optimal_set")


class _Figures(Certificate):
    """A certificate without its rows, which thousands of parts could not each keep a copy of.

    For a bound that needs them, the part is made and checked again. That gives the same bits.
    """

    def __init__(self, whole: Certificate) -> None:
        kept = (it.name for it in fields(whole) if it.name not in _HEAVY)
        vars(self).update({name: getattr(whole, name) for name in kept})

    def belongs_to(self, claims: Sequence[tuple[Any, Any]], index: int, marks: Marks) -> None:
        vars(self)["_source"] = claims, index, marks


def _recalled(name: str) -> Callable[[_Figures], Any]:
    return lambda figures: getattr(_whole(figures), name)


@lru_cache(maxsize=1)  # One bound looks at the rows many times.
def _whole(figures: _Figures) -> Certificate | None:
    claims, index, marks = vars(figures)["_source"]
    return check(*claims[index], **vars(marks)).certificate


for _name in _HEAVY:
    setattr(_Figures, _name, property(_recalled(_name)))
