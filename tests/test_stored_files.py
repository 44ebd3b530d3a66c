"""Files that the first release wrote still open, and mean what they meant."""

import json
from pathlib import Path

import pytest

from cvxsvm import testing
from cvxsvm.cli import main

FOLDERS = sorted(Path(__file__).with_name("stored_v1").iterdir())


@pytest.mark.parametrize("answer", ["answer.json", "solve-answer.json"])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_version_1_answers_pass(folder, answer, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main(["check", "data.svm", answer, "@options.txt", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["certificate"]
    stored = json.loads(Path("problem.json").read_text("utf-8"))
    assert max(found["lower"], stored["lower"]) <= min(found["upper"], stored["upper"])
    assert found["relative_gap"] <= 1e-10


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_name_states_the_problem_that_it_stated_in_version_1(folder, tmp_path):
    (now,) = testing.export_catalogue(tmp_path, only=folder.name)
    for name in ("data.svm", "options.txt"):
        assert (now / name).read_text("utf-8") == (folder / name).read_text("utf-8")
    old, new = (json.loads((it / "problem.json").read_text("utf-8")) for it in (folder, now))
    assert max(old.pop("lower"), new["lower"]) <= min(old.pop("upper"), new["upper"])
    assert old.pop("objective") == pytest.approx(new["objective"], rel=1e-9)
    assert old.items() <= new.items()
