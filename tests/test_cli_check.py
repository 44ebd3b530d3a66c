"""`cvxsvm check` and `cvxsvm catalogue`."""

import json
import pickle
import re
from pathlib import Path

import pytest
from cli_support import X, Y, run_among_files  # noqa: F401
from liblinear import liblinearutil
from libsvm import svmutil

from cvxsvm import check_model


def train_libsvm(data, options):
    svmutil.svm_save_model("model", svmutil.svm_train(*svmutil.svm_read_problem(data), options))


def train_liblinear(data, options):
    model = liblinearutil.train(*svmutil.svm_read_problem(data), options)
    liblinearutil.save_model("model", model)


def save(document):
    Path("answer").write_text(json.dumps(document))


def test_a_json_answer_passes_with_any_optimal_b_and_no_other(run):
    for b, status in ((-0.5, 0), (0.5, 0), (0.6, 1), ("nan", 1)):
        save({"alpha": [0.25, 0.25], "b": b})
        assert run("check pair answer -C 0.25 --json", status=status)["ok"] is (status == 0)
    save({"alpha": [0.25], "b": 0})
    assert "FAIL" in run("check pair answer -C 0.25", status=1)


@pytest.mark.parametrize(
    "problem", ["two", "three --kernel rbf", "targets --model nu-svr", "two --model nu-svc"]
)
def test_what_solve_prints_is_an_answer(run, problem):
    save(run(f"solve {problem} --json"))
    assert "PASS" in run(f"check {problem} answer")
    run(f"check {problem} answer --weights weights", status=1)


def test_answers_for_several_classes_must_match_the_pairs(run):
    first, *others = run("solve three --json")["pairs"]
    for pairs, cause in (
        (None, "must name its classes"),
        (others, "no answer for class 0 against 1"),
        ([first | {"classes": [1, 0]}, *others], "in that order"),
        ([first, *others, first | {"classes": [0, 7]}], "not 4"),
    ):
        save({"pairs": pairs})
        assert cause in run("check three answer", status=2)
    save({"pairs": [first | {"support": [2]}, *others]})
    assert "a row of neither class" in run("check three answer", status=1)


def test_the_scheme_is_obeyed_or_refused(run):
    save(run("solve three --scheme one-vs-rest --json"))
    assert "PASS" in run("check three answer --scheme one-vs-rest")
    run("check three answer", status=2)
    assert "no use for --scheme" in run("solve targets --model svr --scheme one-vs-one", status=2)
    train_libsvm("three", "-q")
    assert "PASS" in run("check three model -C 1 --scheme one-vs-one")
    assert "not one-vs-rest" in run("check three model -C 1 --scheme one-vs-rest", status=2)


@pytest.mark.parametrize(
    ("train", "data", "theirs", "ours"),
    [
        (train_libsvm, "two", "-w-1 3", "--class-weight -1=3"),
        (train_libsvm, "three", "-g 0.5", "--kernel rbf --gamma 0.5 --model svc --intercept free"),
        (train_libsvm, "targets", "-s 3 -p 0.2", "--epsilon 0.2"),
        (train_liblinear, "two", "-s 2 -B 1 -e 1e-8", "--loss squared_hinge"),
        (train_liblinear, "two", "-s 2 -B 1 -R -e 1e-8", "--intercept free"),
    ],
)
def test_real_model_files_pass_with_their_own_C_only(run, train, data, theirs, ours):
    train(data, f"-q -c 2 {theirs}")
    assert "PASS" in run(f"check {data} model -C 2 {ours}")
    report = run(f"check {data} model -C 0.02 {ours} --json", status=1)
    assert report["causes"][0]["code"] == "wrong_C"


def test_settings_are_neither_guessed_nor_passed_over(run):
    train_libsvm("two", "-q -g 0.5")
    assert "does not store C. Give -C as trained. It fits C = 1." in run(
        "check two model", status=2
    )
    assert "RBF(gamma=0.5)" in run("check two model -C 1 --gamma 2", status=2)
    assert "its model is svc" in run("check two model -C 1 --model nu-svc", status=2)
    assert "its intercept is free" in run("check two model -C 1 --intercept none", status=2)


@pytest.mark.parametrize("train", [train_libsvm, train_liblinear, None])
def test_a_model_or_answer_cut_anywhere_gets_status_2(run, train):
    if train is None:
        Path("model").write_text('{"alpha": [0.5, 0.5], "b": 0}\n')
    else:
        train("pair", "-q")
    whole = Path("model").read_text().rstrip()
    for length in range(len(whole)):
        Path("model").write_text(whole[:length])
        assert run("check pair model -C 1", status=2).startswith("cvxsvm: model")


class Trap:
    def __reduce__(self):
        return open, ("made", "w")


@pytest.mark.parametrize("protocol", [0, 5])
def test_a_pickle_is_never_loaded(run, protocol):
    Path("model").write_bytes(pickle.dumps(Trap(), protocol))
    assert "LIBSVM" in run("check two model -C 1", status=2)
    assert not Path("made").exists()


def test_every_exported_answer_passes_with_its_own_options(run):
    cases = run("catalogue out --json")["cases"]
    assert len(cases) > 20
    for case in cases:
        run(f"check out/{case}/data.svm out/{case}/answer.json @out/{case}/options.txt")
    assert "cannot be created" in run("catalogue two", status=2)


def test_only_the_kernel_parameters_that_are_given_are_compared(run):
    train_libsvm("two", "-q -t 1 -d 2 -g 0.25 -r 1")
    for options in ("--degree 2", "--kernel poly", "--coef0 1", "--kernel poly(degree=2)"):
        assert "PASS" in run(f"check two model -C 1 {options}")
    for options in ("--degree 3", "--gamma scale", "--kernel poly(3)", "--kernel rbf"):
        assert "but the options say" in run(f"check two model -C 1 {options}", status=2)


@pytest.mark.parametrize("word", ["inf", "-inf", "nan", "-nan", "-nan(ind)", "1e300"])
@pytest.mark.parametrize(
    ("train", "options", "place"),
    [
        (train_libsvm, "-C 1", r"(?<=rho )\S+"),
        (train_libsvm, "-C 1", r"(?<=SV\n)\S+"),
        (train_liblinear, "-C 1", r"(?<=\nw\n)\S+"),
    ],
)
def test_a_fit_that_blew_up_is_refuted_and_not_bad_input(run, train, options, place, word):
    train("two", "-q")
    Path("model").write_text(re.sub(place, word, Path("model").read_text(), count=1))
    assert run(f"check two model {options} --json", status=1)["verdict"] == "fail"


def test_libsvms_own_failed_fit_is_refuted(run):
    Path("same").write_text("1 1:1\n-1 1:1\n" * 2)  # ν-SVC divides by a margin of 0.
    train_libsvm("same", "-q -s 1 -t 0")
    assert re.search("rho -?(inf|nan)", Path("model").read_text())
    assert "FAIL" in run("check same model --nu 0.5 --plot picture.png", status=1)


@pytest.mark.parametrize("rows", [range(39, 0, -3), [*range(20), *range(5, 15)]])
def test_a_sample_of_a_precomputed_kernel_file(run, rows):
    K = X @ X.T
    lines = (" ".join(f"{j}:{k}" for j, k in enumerate([i + 1, *K[i]])) for i in rows)
    Path("gram").write_text(
        "".join(f"{Y[i]} {text}\n" for i, text in zip(rows, lines, strict=True))
    )
    y, x = svmutil.svm_read_problem("gram")
    model = svmutil.svm_train(svmutil.svm_problem(y, x, isKernel=True), "-q -t 4 -e 1e-8")
    svmutil.svm_save_model("model", model)
    assert check_model(model, x, y).ok
    assert "PASS" in run("check gram model -C 1")
    run("check gram model -C 0.01", status=1)
    b = run("solve gram --kernel precomputed --json")["b"]
    assert b == pytest.approx(-model.rho[0], abs=1e-5)
