import io

import numpy as np
import pytest
from cases import MODELS, blobs, random_problem
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import cvxsvm
from cvxsvm import SVCProblem, plots, solve
from cvxsvm.cli import main
from cvxsvm.kernels import Vovk

FLAT = SVCProblem([[-1, 0], [1, 0]], ["$\\bad{$", "_up"], C=0.25)  # b fills [−½, ½].


@pytest.fixture
def ax():
    return Figure(figsize=(3, 3), dpi=40).subplots()


def legend(ax):
    ax.figure.savefig(io.BytesIO())
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_band_of_optimal_boundaries_and_labels_that_stay_text(ax):
    assert plots.boundary(solve(FLAT), ax) is ax
    assert {"class $\\bad{$", "class _up", "equally optimal boundaries"} <= set(legend(ax))
    (band,) = (item for item in ax.collections if getattr(item, "filled", False))
    assert_allclose(band.get_paths()[0].get_extents().intervalx, [-1, 1], atol=1e-9)


def test_a_grid_that_leaves_the_kernels_domain_is_cut(ax):
    problem = SVCProblem([[0.95, 0], [0.6, 0.2]], [0, 1], kernel=Vovk(), C=10)
    assert "support vector on the margin" in legend(plots.boundary(solve(problem), ax))


def test_a_changed_problem_is_drawn(ax):
    stated = cvxsvm.primal(SVCProblem(*blobs(0, 20, 2)))
    assert len(legend(plots.boundary(solve(stated.subject_to(stated.w[0] == 0)), ax))) == 2


def test_the_objective_against_b_is_the_hinge_sum(ax):
    b, objective = plots.intercept(solve(FLAT), ax).lines[0].get_data()
    assert_allclose(objective, 0.125 + 0.25 * (np.maximum(0.5 - b, 0) + np.maximum(0.5 + b, 0)))
    assert "optimal b: [-0.5, 0.5]" in legend(ax)


@pytest.mark.parametrize("model", MODELS)
def test_violations_are_marked_only_in_a_wrong_answer(model, ax):
    problem = random_problem(0, model, kernel="rbf")
    right = solve(problem)
    assert legend(plots.margins(problem, right, ax)) == ["optimality conditions"]
    wrong = cvxsvm.Answer(coef=right.coef, b=right.b + 0.5)
    assert "violations" in legend(plots.margins(problem, wrong, ax))[-1]


def test_the_path_shows_the_intervals(ax):
    plots.path(cvxsvm.solve_path(FLAT, [0.25, 1, np.inf]), ax)
    assert_allclose(ax.collections[0].get_segments()[0], [[0.25, -0.5], [0.25, 0.5]])


def test_what_cannot_be_drawn_is_refused(ax):
    with pytest.raises(cvxsvm.InvalidProblemError, match="two columns"):
        plots.boundary(solve(SVCProblem(*blobs(0, 10, 3))), ax)
    with pytest.raises(cvxsvm.InvalidProblemError, match="free intercept"):
        plots.intercept(solve(FLAT.replace(intercept="none")), ax)


def test_the_command_line_saves_a_picture(tmp_path):
    assert main(["demo", "--plot", str(tmp_path / "demo.svg")]) == 0
    assert "equally optimal boundaries" in (tmp_path / "demo.svg").read_text()


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr("cvxsvm._util.limits.find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'pip install ".\[plot\]"'):
        plots.intercept(solve(FLAT))
