"""Reports on consoles that lack their symbols."""

import io
import sys

import pytest

from cvxsvm._util.display import Reportable

TEXT = "Σα ≤ 3 × C\n  né  ‖w‖²"


class Sample(Reportable):
    def title(self):
        return "Σα ≤ 3 × C"

    def report_rows(self):
        return [("né", "‖w‖²")]

    def to_dict(self):
        return {}


@pytest.mark.parametrize(
    ("encoding", "start"),
    [
        ("utf-8", f"{TEXT}\n<Σα ≤ 3 × C>"),
        ("utf-16", TEXT),
        ("cp1252", r"\u03a3\u03b1 \u2264 3 × C"),
        ("cp437", r"Σα ≤ 3 \xd7 C"),
        ("ascii", r"\u03a3\u03b1 \u2264 3 \xd7 C"),
    ],
)
def test_a_report_prints_in_any_encoding(monkeypatch, encoding, start):
    console = io.TextIOWrapper(io.BytesIO(), encoding, newline="\n")
    monkeypatch.setattr(sys, "stdout", console)
    print(Sample(), repr(Sample()), sep="\n", flush=True)
    assert console.buffer.getvalue().decode(encoding).startswith(start)


@pytest.mark.parametrize("console", [None, io.StringIO()])
def test_a_report_is_unchanged_without_an_encoding(monkeypatch, console):
    monkeypatch.setattr(sys, "stdout", console)
    assert str(Sample()) == TEXT
