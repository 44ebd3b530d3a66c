"""Files that the first release wrote still open, and mean what they meant."""

import json
from pathlib import Path

import pytest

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
