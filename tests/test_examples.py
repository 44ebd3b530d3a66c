import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cvxsvm.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_parabola():
    found = run("parabola")
    assert "convex hull of both classes" in str(found["refusal"])
    assert_allclose([*found["solution"].w, found["solution"].b], [0, 1, -1, 0], atol=1e-9)


def test_ten_features():
    found = run("ten_features")
    assert len(set(found["names"])) == 10
    assert_allclose(sorted(found["factors"] ** 2), [1, 1, 1, 3, 3, 3, 3, 3, 3, 6])
    assert found["by_features"].objective == pytest.approx(found["by_matrix"].objective, rel=1e-9)


def test_signed_gaussians():
    found = run("signed_gaussians")
    solution = found["solution"]
    assert found["difference"] < 1e-13
    assert np.array_equal(np.sign(solution.coef[solution.support]), found["y"][solution.support])


@pytest.mark.parametrize("name", ["pictures", "gallery"])
def test_pictures(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, str(tmp_path / "figure.png")])
    run(name)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "name", ["the_suite_names_the_bug", "the_bug_shrinks_to_a_few_rows", "the_fixed_solver_passes"]
)
def test_smo_with_a_bug(name):
    run("smo_with_a_bug")[f"test_{name}"]()  # These hold their own assertions.


@pytest.mark.skipif(shutil.which("node") is None, reason="needs Node.js")
def test_the_javascript_solver_passes_once_it_is_mended():
    """test_tutorials.py finds its bug with the linear kernel, and shrinks it."""
    command = ["--", "node", str(EXAMPLES / "smo_with_a_bug.mjs")]
    assert main(["test", "--only", "interval-rbf-positive", *command]) == 1
    assert main(["test", "--kernels", "rbf", *command, "--fixed"]) == 0
