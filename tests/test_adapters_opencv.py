"""Models that the real OpenCV trained, as objects and as the files that it saves."""

import gzip
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
import scipy.sparse as sp
from adapter_cases import classes, codes, opencv, targets
from cli_support import X as FILE_X
from cli_support import Y, run_among_files  # noqa: F401

from cvxsvm import InvalidProblemError, check_model, from_model

KERNELS = {
    "LINEAR": {},
    "POLY": {"Degree": 2, "Gamma": 0.3, "Coef0": 1},
    "RBF": {"Gamma": 0.4},
    "CHI2": {"Gamma": 0.7},
    "INTER": {},
}


def histograms(k):
    X, y = classes(k, 40) if k else targets(30)
    return np.maximum(X + 1, 0), y


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("kind", "k", "settings"),
    [
        ("C_SVC", 2, {"C": 2}),
        ("C_SVC", 4, {"C": 2, "ClassWeights": np.array([1, 3, 0.5, 2])}),
        ("NU_SVC", 3, {"Nu": 0.5}),
        ("ONE_CLASS", 0, {"Nu": 0.35}),
        ("EPS_SVR", 0, {"C": 2, "P": 0.2}),
        ("NU_SVR", 0, {"Nu": 0.4}),
    ],
)
def test_a_healthy_fit_passes(kind, k, settings, kernel):
    X, y = histograms(k)
    report = check_model(opencv(X, y, kind, kernel, **settings, **KERNELS[kernel]), X, y)
    assert report.ok, report
    assert len(report.parts) == max(k * (k - 1) // 2, 1)


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json", ".yaml.gz"])
@pytest.mark.parametrize(("kind", "k"), [("C_SVC", 3), ("EPS_SVR", 0)])
def test_a_file_gives_the_report_of_its_object(tmp_path, suffix, kind, k):
    X, y = histograms(k)
    model = opencv(X, y, kind, "CHI2", tmp_path / f"model{suffix}", C=2, P=0.1)
    expected = check_model(cv2.ml.SVM_load(str(model)), X, y).to_dict()
    assert expected["ok"]
    assert check_model(model, X, y).to_dict() == expected
    assert check_model(model, sp.csr_array(X), y).ok


@pytest.mark.parametrize("kernel", ["LINEAR", "RBF", "CHI2", "INTER"])
@pytest.mark.parametrize(("kind", "k"), [("C_SVC", 2), ("EPS_SVR", 0)])
def test_a_fit_with_another_C_fails_with_that_cause(kind, k, kernel):
    X, y = histograms(k)
    model = opencv(X, y, kind, kernel, C=0.1, P=0.1)
    report = check_model(model, X, y, C=3)
    assert codes(report)[0] == "wrong_C"
    assert "stores C = 0.1, but is judged for C = 3" in report.notes[0]
    model.setC(3)
    assert codes(check_model(model, X, y))[0] == "wrong_C"


def test_the_answer_is_the_function_that_opencv_predicts_with():
    X, y = histograms(2)
    model = opencv(X, y, "C_SVC", "CHI2")
    ((problem, answer),) = from_model(model, X, y)
    f = problem.gram() @ answer.coef + answer.b
    assert np.array_equal(problem.classes[1 * (f > 0)], model.predict(X.astype("f4"))[1].ravel())
    model.setGamma(5)  # Its text now has this gamma, and its kernel still has the old one.
    assert not check_model(model, X, y)


def test_the_sigmoid_is_at_best_stationary(tmp_path):
    X, y = classes(2)
    assert check_model(opencv(X, y, "C_SVC", "SIGMOID", Gamma=0.1), X, y).verdict == "stationary"
    report = check_model(opencv(X, y, "C_SVC", "SIGMOID", tmp_path / "model.xml", Gamma=0.1), X, y)
    assert "a file does not show" in report.notes[0]


def test_the_faults_in_the_manual_are_found():
    def run_example(name):
        return runpy.run_path(str(Path(__file__).parents[1] / f"examples/faults/{name}.py"))

    reports = run_example("opencv_nu_svr")["reports"]
    assert [C for C, report in reports.items() if report.ok] == [1]
    assert any("NU_SVR" in note for note in reports[10].notes)
    report = run_example("opencv_iteration_cap")["report"]
    assert codes(report) == ["not_converged"]
    assert any("after 1,000 iterations" in note for note in report.notes)
    assert codes(run_example("sklearn_zero_weights")["report"]) == ["wrong_prediction"]


def test_an_infinite_C_is_the_hard_margin():
    X, y = classes(2)
    assert check_model(opencv(X, y, "C_SVC", "RBF", C=np.inf), X, y).ok


def test_what_opencv_cannot_have_had_is_refused():
    X, y = classes(2)
    model = opencv(X, y, "C_SVC", "RBF")
    for arguments, options, message in [
        ((cv2.ml.SVM_create(), X, y), {}, "Train it first"),
        ((model, X[:, :2], y), {}, "has 3 features"),
        ((model, 2 * X, y), {}, "equals no row"),
        ((model, X, y + 1), {}, "classes are 2, 7"),
        ((model, X, y), {"sample_weight": np.ones(60)}, "ignores sample weights"),
        ((model, X, y), {"nu": 0.5}, "no use for nu"),
        ((opencv(X, y, "C_SVC", "INTER"), X, y), {}, "no value is negative"),
        ((opencv(abs(X), y, "C_SVC", "POLY", Degree=2.5), abs(X), y), {}, "whole numbers"),
    ]:
        with pytest.raises(InvalidProblemError, match=message):
            check_model(*arguments, **options)


@pytest.mark.parametrize("name", ["model.xml", "model.yml", "model.json"])
def test_the_command_reads_each_file_as_other_systems_save_it(run, name):
    text = opencv(FILE_X, Y, "C_SVC", "RBF", Path(name), C=0.5).read_text()
    expected = run(f"check two {name} --json")
    assert expected["ok"]
    Path("other").write_bytes(("\ufeff\n" + text).replace("\n", "\r\n").encode())
    Path("other.gz").write_bytes(gzip.compress(text.replace("%YAML 1.2", "%YAML:1.0").encode()))
    if name.endswith("yml"):
        Path("other").write_text(f"# Trained in Zürich\n{text}", "utf-8")
    assert run("check two other --json") == run("check two other.gz --json") == expected
    assert run(f"check two {name} -C 5 --json", status=1)["causes"][0]["code"] == "wrong_C"
    assert "its kernel is RBF" in run(f"check two {name} --kernel chi-squared", status=2)
