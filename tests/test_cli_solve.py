"""`cvxsvm solve` and its options. Expected values come from mathematics or scikit-learn."""

import math
from pathlib import Path

import numpy as np
import pytest
from cli_support import TARGETS, THREE, WEIGHTS, X, Y, run_among_files  # noqa: F401
from sklearn import svm
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from cvxsvm import kernels
from cvxsvm.cli import main
from cvxsvm.cli.parser import with_option_files


def test_solve_prints_what_was_read_and_the_certified_optimum(run):
    report = run("solve pair -C 0.25")
    for fact in ("2 rows, 1 feature", "positive class 1", "Certified", "objective 0.375"):
        assert fact in report
    document = run("solve pair -C 0.25 --json")
    assert (document["format"], document["version"]) == ("cvxsvm-solution", 1)
    assert document["objective"] == pytest.approx(3 / 8, rel=1e-12)
    assert document["b"] == pytest.approx(0, abs=1e-12)
    assert document["relative_gap"] <= 1e-10
    assert document["data"]["rows"] == 2


@pytest.mark.parametrize(
    ("options", "objective"),
    [
        ("-C inf", 1 / 2),
        ("-C 0.25 --loss squared_hinge", 1 / 4),  # ½w² + ½(1 − w)² at w = ½.
        ("-C 0.25 --class-weight -1=2 --class-weight=+1=2", 1 / 2),
        ("-C 0.25 --class-weight 1=4 --intercept none", 1 / 2),
        ("-C inf --kernel rbf --gamma 0.25", 1 / (1 - math.exp(-1))),
    ],
)
def test_two_points_have_known_optima(run, options, objective):
    assert run(f"solve pair --json {options}")["objective"] == pytest.approx(objective, rel=1e-9)


@pytest.mark.parametrize(
    ("options", "estimator", "y"),
    [
        ("two --kernel rbf -C 3", svm.SVC(C=3), Y),
        ("two --class-weight -1=3", svm.SVC(kernel="linear", class_weight={-1: 3}), Y),
        ("two --kernel poly --degree 2 --coef0 1", svm.SVC(kernel="poly", degree=2, coef0=1), Y),
        ("two --kernel laplacian --gamma auto", svm.SVC(kernel=laplacian_kernel), Y),
        ("two --model nu-svc --nu 0.4 --kernel rbf", svm.NuSVC(nu=0.4), Y),
        ("targets --model svr --epsilon 0.3 --kernel rbf", svm.SVR(epsilon=0.3), TARGETS),
        ("targets --model nu-svr --nu 0.3 -C 2 --kernel rbf", svm.NuSVR(nu=0.3, C=2), TARGETS),
        ("two --model one-class --nu 0.2 --kernel rbf", svm.OneClassSVM(nu=0.2), None),
    ],
)
def test_each_model_has_the_intercept_that_scikit_learn_finds(run, options, estimator, y):
    estimator.set_params(tol=1e-9).fit(X, y, sample_weight=WEIGHTS)
    document = run(f"solve {options} --weights weights --json")
    assert document["b"] == pytest.approx(estimator.intercept_[0], abs=1e-4)


def test_a_penalized_intercept_is_that_of_liblinear(run):
    theirs = svm.LinearSVC(intercept_scaling=3, tol=1e-10, dual=False).fit(X, Y)
    options = "--loss squared_hinge --intercept penalized --intercept-scaling 3"
    ours = run(f"solve two {options} --json")
    assert [*ours["w"], ours["b"]] == pytest.approx(
        [*theirs.coef_[0], *theirs.intercept_], abs=1e-6
    )


def test_several_classes_are_solved_one_against_one(run):
    theirs = svm.SVC(tol=1e-9, class_weight="balanced").fit(X + THREE[:, None], THREE)
    document = run("solve three --kernel rbf --class-weight balanced --json")
    assert document["b"] == pytest.approx(-theirs.intercept_, abs=1e-5)
    assert "class 0 against 2" in run("solve three")


@pytest.mark.parametrize(
    ("option", "kernel"),
    [
        ("exponential", kernels.Exponential()),
        ("vovk(2)", kernels.Vovk(2)),
        ("strong-fourier(q=0.25)", kernels.StrongFourier(0.25)),
        ("weak-fourier", kernels.WeakFourier()),
        ("rbf(0.5) + 2 * linear", kernels.RBF(0.5) + 2 * kernels.Linear()),
        ("(linear + 1) * Laplacian(gamma=1)", (kernels.Linear() + 1) * kernels.Laplacian(1)),
        ("sigmoid(0.5, 0)", kernels.Sigmoid(0.5, 0)),
    ],
)
def test_every_kernel_can_be_named_and_pasted_back(run, option, kernel):
    Path("near").write_text("-1 1:0.125\n+1 1:0.5\n" if "sigm" not in option else "-1 1:0.5\n1 2:1")
    points = [[0.125], [0.5]] if "sigm" not in option else [[0.5, 0], [0, 1]]
    K = kernel(points, points)
    for spelling in (option, repr(kernel)):
        objective = run("solve near -C inf --json --kernel", spelling)["objective"]
        assert objective == pytest.approx(2 / (K[0, 0] - 2 * K[0, 1] + K[1, 1]), rel=1e-9)


def test_a_precomputed_kernel_in_either_layout(run):
    K = rbf_kernel(X, gamma=0.5)
    np.savetxt("gram.csv", np.c_[K, Y], delimiter=",")
    rows = (" ".join(f"{j}:{k}" for j, k in enumerate([i + 1, *K[i]])) for i in range(40))
    Path("gram").write_text("".join(f"{y} {row}\n" for y, row in zip(Y, rows, strict=True)))
    b = svm.SVC(gamma=0.5, tol=1e-9).fit(X, Y).intercept_[0]
    for name in ("gram", "gram.csv"):
        assert run(f"solve {name} --kernel precomputed --json")["b"] == pytest.approx(b, abs=1e-5)


def test_options_may_come_from_a_file_with_its_weights_beside_it(run):
    Path("case").mkdir()
    Path("case/weights").write_text("2\n2\n")
    Path("case/options").write_text("# two points\n-C 0.125 --weights weights\n--kernel 'linear'")
    assert run("solve pair @case/options --json")["objective"] == pytest.approx(3 / 8)


def test_an_answer_that_is_not_certified_is_shown_with_status_1(run):
    assert run("solve two --time-limit 1e-9 --kernel rbf --json", status=1)["certified"] is False


BAD_INPUT = [
    ("", "COMMAND"),
    ("solve", "DATA"),
    ("solve two --kernal rbf", "--kernal"),
    ("solve absent", "absent: No such file"),
    ("solve .", "directory"),
    ("solve two @absent", "absent: No such file"),
    ("solve two -C 0", "C must be a positive number"),
    ("solve two -C nan", "C must be a positive number"),
    ("solve two -C inf", "hull"),
    ("solve two --nu 0.5", "svc has no use for --nu"),
    ("solve two --gamma 1", "linear kernel takes no parameters"),
    ("solve two --kernel rbf --gamma wide", "gamma must be a number"),
    ("solve two --kernel spline", "no kernel 'spline'"),
    ("solve two --kernel rbf(1,2)", "takes gamma"),
    ("solve two --kernel rbf(1)-linear", "not a formula"),
    ("solve two --kernel open('made','w')", "no kernel 'open'"),
    ("solve two --kernel rbf(open('made','w'))", "not a formula"),
    ("solve two --kernel vovk", "row"),
    ("solve two --intercept-scaling 2", "needs --intercept penalized"),
    ("solve two --class-weight 3=1", "a label of the data (-1, 1)"),
    ("solve two --class-weight 1=1 --class-weight 1.0=2", "twice"),
    ("solve two --label last", "options for tables do not apply"),
    ("solve pair --weights weights", "40 weights for 2 rows"),
    ("solve targets", "--model svr"),
    ("solve two --plot picture.bmp", "must end in one of .png"),
    ("solve two --plot absent/picture.png", "folder does not exist"),
    ("solve three --plot picture.png", "these classes make 3"),
    ("compare three --time-limit -1", "time_limit must be a positive number"),
    ("consistency --sizes 50 99999999999999999999", "at most 10,000,000"),
    ("consistency --repeats 99999999999999999999", "at most 10,000,000"),
]


@pytest.mark.parametrize(("command", "cause"), BAD_INPUT)
def test_bad_input_gets_status_2_and_one_line(run, command, cause):
    assert cause in run(command, status=2)
    assert not Path("made").exists()


def test_a_fault_of_ours_is_not_reported_as_a_refuted_answer(monkeypatch, capsys):
    monkeypatch.setattr("cvxsvm.cli.commands.solve.run", lambda args: 1 / 0)
    assert main(["solve", "two"]) == 3
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_the_words_of_an_options_file_are_taken_as_typed(run):
    Path("options").write_text(
        "--weights data\\w#1.txt # it's a comment\n"
        "--plot \"C:\\my plots\\a.png\" --ignore '#' --label \\\\server\\n"
    )
    assert with_option_files(["@options"]) == [
        "--weights=data\\w#1.txt",
        *("--plot", "C:\\my plots\\a.png", "--ignore", "#", "--label", "\\\\server\\n"),
    ]


def test_utf_16_is_refused_with_a_cure_that_works(run):
    Path("wide").write_text("x\tlabel\n-1\ta\n1\tb\n", encoding="utf-16")
    assert "--encoding: utf-16" in run("solve wide", status=2)
    assert run("solve wide --encoding utf-16 -C inf --json")["objective"] == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("options", "status"), [("", 0), ("--class-weight c=1", 2), ("--one-hot 9", 2), ("\x1b[2J", 2)]
)
def test_no_control_character_reaches_the_terminal(run, options, status):
    Path("a\x1b[2J").write_text("x\x1b[2J,label\n-1,a\x1b[2J\n1,b\x9b\x07\n")
    text = run(f"solve a\x1b[2J {options}", status=status)
    assert "\\x1b[2J" in text
    assert text.strip().isprintable()
