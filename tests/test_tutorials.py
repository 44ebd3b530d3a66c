"""What test_docs.py cannot run of the tutorials: their shell commands and their own tests."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from test_docs import EXAMPLE, ROOT, assert_shown

SHELL = re.compile(r"```sh\n([^`]*)```\n\n```text\n(.*?)```", re.DOTALL)
GAP = re.compile(r"\de[-+]\d\d")  # It is shown to one digit, which rounding can change.


@pytest.mark.skipif(shutil.which("node") is None or os.name != "posix", reason="needs node and sh")
def test_the_commands_print_what_is_shown(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = SHELL.findall((ROOT / "docs" / "tutorial-cross-check.md").read_text("utf-8"))
    assert len(blocks) == 4
    define = f'cvxsvm() {{ "{sys.executable}" -m cvxsvm "$@"; }}\n'
    for commands, shown in blocks:
        printed = subprocess.run(
            define + commands, shell=True, cwd=tmp_path, stdout=subprocess.PIPE, encoding="utf-8"
        ).stdout
        assert_shown(GAP.sub("", printed), GAP.sub("", shown))


def test_the_tests_of_the_reference_solve_end_as_promised():
    page, names = (ROOT / "docs" / "tutorial-reference-solve.md").read_text("utf-8"), {}
    for code, _ in EXAMPLE.findall(page):
        exec(code, names)
    names["test_it_matches_the_reference"]()
    names["test_it_is_optimal"]()
    (mark,) = names["test_the_catalogue"].pytestmark
    assert {case.id for case in mark.args[1] if case.marks} == names["result"].failures.keys()
