import io
import re

import numpy as np
import pandas as pd
import pytest
from cases import MODELS, blobs, random_problem
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import cvxsvm
from cvxsvm import SVCProblem, plots, solve, variants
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


def test_a_regression_on_one_column_has_its_curve_its_tube_and_its_name(ax):
    table = pd.DataFrame({"dose $x$": [0.0, 1, 2]})
    plots.boundary(solve(cvxsvm.SVRProblem(table, [0, 2, 4], C=100, epsilon=0.5)), ax)
    x, f = ax.lines[0].get_data()
    assert_allclose(f, 0.5 + 1.5 * x)
    assert "tube" in legend(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("dose $x$", "y")
    assert ax.get_title("left") == "ε-SVR, linear, C = 100, ε = 0.5"


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    "make",
    [
        lambda X, y: SVCProblem(X, y, C=1e-3),
        lambda X, y: cvxsvm.NuSVRProblem(X, X[:, 0] ** 2, kernel="rbf"),
        lambda X, y: cvxsvm.primal(cvxsvm.NuSVRProblem(X, X[:, 0] ** 2)).plus(0),
        lambda X, y: cvxsvm.dual(cvxsvm.OneClassProblem(X, kernel="rbf")).plus(0),
        lambda X, y: variants.SVDDProblem(X, C=0.2),
        lambda X, y: variants.LeastSquaresProblem(X, y),
        lambda X, y: variants.QuantileProblem(X, X[:, 0] ** 2, kernel="rbf"),
        lambda X, y: variants.weston_watkins(X, y + (X[:, 0] > 1)),
    ],
)
def test_every_kind_of_model_is_drawn_with_all_its_rows(make, d, ax):
    X, y = blobs(0, 20, d)
    plots.boundary(solve(make(X, y)), ax).figure.savefig(io.BytesIO())
    drawn = np.vstack([it.get_offsets() for it in ax.collections])
    assert set(X[:, 0]) <= set(drawn[:, 0])
    assert not re.search(r"\d{5}", ax.get_title("left"))


def test_a_changed_problem_has_its_objective_against_b_and_its_margins(ax):
    stated = cvxsvm.primal(FLAT)
    solution = solve(changed := stated.subject_to(stated.b <= 0.25))
    b, objective = plots.intercept(solution, ax).lines[0].get_data()
    hinges = np.maximum(0.5 - b, 0) + np.maximum(0.5 + b, 0)
    assert_allclose(objective, np.where(b <= 0.25, 0.125 + 0.25 * hinges, np.nan))
    assert "optimal b: [-0.5, 0.25]" in legend(ax)
    plots.margins(changed, cvxsvm.Answer(w=[0.5, 0], b=0.1), ax)
    assert_allclose(ax.collections[-1].get_offsets(), [[0.4, 0.25], [0.6, 0.25]])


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
