"""Every command's --help shows examples, and each of them works."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from cli_support import TARGETS, X, Y, run_among_files  # noqa: F401
from libsvm import svmutil

import cvxsvm
from cvxsvm.cli import main
from cvxsvm.cli.parser import build_parser
from cvxsvm.io import write_answer, write_svmlight

COMMANDS = re.findall(r"(?m)^    ([a-z]+)\b", build_parser().format_help())


def test_the_manual_lists_every_command():
    page = (Path(__file__).parents[1] / "docs" / "command-line.md").read_text("utf-8")
    assert "solve" in COMMANDS
    assert sorted(COMMANDS) == sorted(re.findall(r"(?m)^\| `cvxsvm (\w+)", page))


@pytest.fixture
def named_files(run, monkeypatch):
    """The files that the examples name. Two rows stand in for the catalogue, to save time."""
    write_svmlight("train.svm", X, Y)
    rows = (f"{a},{b},{c},{price}\n" for (a, b, c), price in zip(X, TARGETS, strict=True))
    Path("houses.csv").write_text("a,b,c,price\n" + "".join(rows))
    svmutil.svm_save_model("train.model", svmutil.svm_train(Y, X.tolist(), "-q -c 4"))
    solution = cvxsvm.solve(cvxsvm.SVCProblem(X, Y))
    solution.save("solution.json")
    write_answer("answer.json", solution)
    Path("options.txt").write_text("--kernel rbf")
    Path("known.txt").write_text("wide")
    Path("solver").write_text("""#!/bin/sh\necho '{"alpha": [0.5, 0.5], "b": -2}'\n""")
    Path("solver").chmod(0o755)
    whole = cvxsvm.testing.catalogue
    for module in (cvxsvm.testing, cvxsvm.testing.export):
        monkeypatch.setattr(
            module, "catalogue", lambda **it: whole(**it) and whole(only="two-rows")
        )


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for a solver needs sh")
@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_work(command, named_files, capsys):
    assert main([*command.split(), "--help"]) == 0
    examples = re.findall(r"(?m)^  cvxsvm (.*)", capsys.readouterr().out.partition("examples:")[2])
    assert examples
    for example in examples:
        assert example.startswith(command)
        assert main(shlex.split(example)) == 0, example
