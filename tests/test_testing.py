"""The suite, the catalogue, the shrinker, the assertions and the export."""

import json
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from bugs import BUGS
from faulty_smo import Solver
from planted import interior_point, libsvm
from sklearn.datasets import load_svmlight_file
from sklearn.svm import SVC

import cvxsvm
from cvxsvm import InvalidProblemError, io, kernels, testing

EVERYTHING = testing.catalogue(everything=True)
SMALL = {name: it for name, it in testing.catalogue().items() if max(it.X.shape) <= 40}


@pytest.mark.parametrize("solver", [interior_point, libsvm])
def test_the_suite_passes_a_correct_solver(solver, capsys):
    result = testing.run_suite(solver)
    assert result.ok
    assert capsys.readouterr().out.count(" pass ") == len(testing.catalogue())


def test_the_reference_solver_passes_the_extreme_problems_too():
    extreme = EVERYTHING.keys() - testing.catalogue(everything=True, stress=False).keys()
    assert testing.run_suite(cvxsvm.solve, {name: EVERYTHING[name] for name in extreme})


@pytest.mark.parametrize(
    "bug",
    [
        *("C doubled", "C 10% high", "C 10% low", "C/n", "weights ignored", "b negated"),
        *("b + 0.01", "penalised intercept", "no intercept", "squared hinge", "gamma 10% high"),
        *("labels flipped", "cut at 10%", "cut at 50%", "cut at 90%"),
    ],
)
def test_the_suite_catches_and_names_each_planted_bug(bug):
    solver, (cause,) = BUGS[bug].solver, BUGS[bug].causes
    result = testing.run_suite(solver, SMALL, quiet=True)
    named = [outcome.cause == cause for outcome in result.failures.values() if outcome.cause]
    assert not result
    assert np.mean(named) >= 0.9


def test_the_suite_survives_a_solver_that_raises_or_returns_nonsense(capsys):
    def solver(problem):
        if len(problem.y) == 2:
            raise ZeroDivisionError("no curvature")
        return None if len(problem.y) == 4 else libsvm(problem)

    result = testing.run_suite(solver)
    assert result.outcomes["ill-scaled"].verdict == "pass"
    assert {outcome.verdict for outcome in result.failures.values()} == {"error"}
    printed = " ".join(capsys.readouterr().out.split())
    assert "ZeroDivisionError: no curvature (test_testing.py, line" in printed
    assert "Expected an Answer" in printed
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["ok"] is False


def test_the_catalogue_keeps_to_what_a_solver_supports():
    problems = testing.catalogue(
        models=["svc", "svr"],
        kernels="linear",
        losses="squared_hinge",
        intercepts="penalized",
        sample_weight=False,
        class_weight=False,
        exclude="wide-squared-penalized",
    )
    assert {type(p) for p in problems.values()} == {cvxsvm.SVCProblem, cvxsvm.SVRProblem}
    for name, problem in problems.items():
        assert not name.startswith("wide")
        assert (problem.loss, problem.intercept) == ("squared_hinge", "penalized")
        assert problem.kernel == kernels.Linear()
        assert np.all(problem.caps == problem.C)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"kernels": "gaussian"}, '"rbf"'),
        ({"exclude": ["typo"]}, "typo"),
        ({"models": "one-class", "losses": "squared_hinge"}, "No problem"),
        ({"problems": {}}, "non-empty"),
        ({"problems": EVERYTHING, "stress": True}, "either"),
    ],
)
def test_a_suite_that_would_test_less_than_it_seems_is_refused(arguments, words):
    with pytest.raises(InvalidProblemError, match=words):
        testing.run_suite(libsvm, **arguments)


@pytest.mark.parametrize(
    "text",
    [
        "# Known.\nwide  too slow, for now\n\noffset\n",
        "\ufeff  wide: too slow, for now \r\noffset\r\n",
        "wide\t# too slow, for now\noffset # ",
        '"wide",too slow, for now\n,\noffset,',
    ],
)
def test_expected_failures_are_read_as_people_write_them(tmp_path, text):
    (path := tmp_path / "known.txt").write_text(text, "utf-8", newline="")
    result = testing.run_suite(libsvm, only="wide", expected_failures=str(path), quiet=True)
    assert result.expected == {"wide": "too slow, for now", "offset": ""}
    assert (list(result.unexpected_passes), result.failures, result.ok) == (["wide"], {}, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [("wide\nofset", "line 2: .* Is it 'offset'"), ("wide, offset", "several names")],
)
def test_a_list_that_would_be_misread_is_refused(tmp_path, text, words):
    (path := tmp_path / "known.txt").write_text(text)
    with pytest.raises(io.FileError, match=words):
        testing.run_suite(libsvm, expected_failures=path)


def test_pytest_gets_expected_failures_as_strict_xfails():
    for listed, reason in (("wide", ""), (["wide", "svr-rbf"], ""), ({"wide": "slow"}, "slow")):
        cases = testing.parametrize(expected_failures=listed).args[1]
        assert [(it.id, mark.name, mark.kwargs) for it in cases for mark in it.marks] == [
            ("wide", "xfail", {"reason": reason, "strict": True})
        ]
    with pytest.raises(InvalidProblemError, match="Is it 'wide'"):
        testing.parametrize(expected_failures=["wid"])


@pytest.mark.parametrize(
    ("bug", "name"),
    [
        ("a pair's first class is +1", "four-classes-weighted"),
        ("sparse values are all taken for 1", "sparse-linear"),
    ],
)
def test_other_forms_of_data_shrink_too(bug, name, capsys):
    testing.shrink(Solver(bug), testing.catalogue(only=name)[name], max_calls=25)
    problem = pasted(capsys.readouterr().out)
    assert problem.X.shape[0] <= 4
    assert not cvxsvm.check(problem, Solver(bug)(problem))


def test_a_failed_assertion_holds_the_whole_report():
    problem = EVERYTHING["overlap-linear"]
    assert testing.assert_optimal(problem, libsvm(problem)).ok
    with pytest.raises(AssertionError, match=r"(?s)optimal for C = 0\.25, not 0\.5.*row \d+"):
        testing.assert_optimal(problem, libsvm(problem.replace(C=0.25)))
    model = SVC().fit(problem.X, problem.y)
    assert testing.assert_model_optimal(model, problem.X, problem.y).ok
    with pytest.raises(AssertionError, match="not_converged"):
        testing.assert_model_optimal(model, problem.X, problem.y, kkt_tol=1e-7)


def pasted(code):
    namespace = {}
    exec(code, namespace)
    return namespace["problem"]


@pytest.mark.parametrize(
    ("bug", "name"),
    [
        ("C doubled", "many-rows"),
        ("weights ignored", "weighted-rbf"),
        ("b negated", "precomputed"),
        ("penalised intercept", "svr-linear"),
        ("labels flipped", "wide"),
    ],
)
def test_shrink_prints_a_few_rows_that_fail_for_the_same_cause(bug, name, capsys):
    solver, (cause,) = BUGS[bug].solver, BUGS[bug].causes
    small = testing.shrink(solver, EVERYTHING[name])
    problem = pasted(capsys.readouterr().out)
    assert np.array_equal(problem.X, small.X)
    assert max(problem.X.shape) <= 4
    assert cvxsvm.check(problem, solver(problem)).causes[0].code == cause


def test_shrink_follows_an_exception_within_its_budget():
    calls = []

    def solver(problem):
        calls.append(problem)
        if not problem.X.any(axis=1).all():
            raise ZeroDivisionError("two\nlines")
        return libsvm(problem)

    assert len(testing.shrink(solver, EVERYTHING["zero-row"]).y) == 2
    calls.clear()
    testing.shrink(solver, EVERYTHING["zero-row"], max_calls=3)
    assert len(calls) == 4
    with pytest.raises(InvalidProblemError, match="nothing to shrink"):
        testing.shrink(solver, EVERYTHING["separable"])


def test_a_problem_printed_as_code_is_the_same_problem():
    unusual = cvxsvm.SVCProblem(
        sp.csr_array(np.eye(3) / 3),
        ["it's", 'a "b"', "it's"],
        kernel=2 * kernels.RBF(1 / 3) + kernels.Linear(),
        class_weight={"it's": Fraction(1, 3)},
    )
    for problem in (unusual, *EVERYTHING.values()):
        again = pasted(testing.as_code(problem))
        assert again.to_dict() == problem.to_dict()
        assert np.array_equal(again.y, problem.y)
        assert np.array_equal(again.caps, problem.caps)
        assert np.array_equal(again.gram(), problem.gram())


def test_the_exported_files_alone_state_each_problem_and_its_optimum(tmp_path):
    folders = testing.export_catalogue(tmp_path / "out", losses="hinge", intercepts="free")
    index = json.loads((tmp_path / "out" / "catalogue.json").read_text())
    assert (index["version"], index["cases"]) == (1, [folder.name for folder in folders])
    for folder in folders:
        case, problem = json.loads((folder / "problem.json").read_text()), EVERYTHING[folder.name]
        X, y = load_svmlight_file(folder / "data.svm", n_features=case["columns"], zero_based=False)
        assert np.array_equal(X.toarray(), problem.X)
        assert problem.y is None or np.array_equal(y, problem.y)
        assert case["weighted"] == (folder / "weights.txt").exists()
        assert cvxsvm.check(problem, io.read_answer(folder / "answer.json"))
        other = cvxsvm.certify(problem, interior_point(problem))
        assert max(other.lower, case["lower"]) <= min(other.upper, case["upper"])
        assert case["upper"] - case["lower"] <= 1e-7 * other.scale


def test_exporting_onto_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(io.FileError, match="cannot be created"):
        testing.export_catalogue(tmp_path / "file", only="two-rows")


FEW = {"everything": False, "kernels": "rbf", "sample_weight": False, "class_weight": False}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["catalogue.json", "overlap-rbf/answer.json"])
@pytest.mark.parametrize("theirs", [b"{}", b"[1]", b'{"sha256": 3}', b"\xff"])
def test_an_export_replaces_no_file_of_someone_elses(tmp_path, name, theirs):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(theirs)
    with pytest.raises(io.FileError, match=f"{name.split('/')[-1]}: .* nothing was written"):
        testing.export_catalogue(tmp_path, **FEW)
    assert contents(tmp_path) == {tmp_path / name: theirs}


@pytest.mark.parametrize("name", ["catalogue.json", "overlap-rbf/answer.json"])
def test_an_export_replaces_no_file_that_was_edited(tmp_path, name):
    testing.export_catalogue(tmp_path, **FEW)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("{", '{"mine": 1,', 1))
    before = contents(tmp_path)
    with pytest.raises(io.FileError, match="nothing was written"):
        testing.export_catalogue(tmp_path, **FEW)
    assert contents(tmp_path) == before


def test_an_export_replaces_its_own_files_and_leaves_others(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:  # As an older release might have written them.
        patch.setitem(testing.export.CASE_FORMAT, "older", True)
        testing.export_catalogue(tmp_path, **FEW)
    case, mine = (tmp_path / "overlap-rbf" / name for name in ("problem.json", "mine.json"))
    assert "older" in case.read_text()
    mine.write_text("mine")
    testing.export_catalogue(tmp_path, **FEW | {"sample_weight": True})
    assert "older" not in case.read_text()
    assert mine.read_text() == "mine"
