"""Work in proportion to the input, and files that are named for what they are."""

import io as streams
import json
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import cvxsvm
from cvxsvm import Answer, SVCProblem, analyze_uniqueness, check, io, solve
from cvxsvm.exact.face import ExactFace
from cvxsvm.uniqueness.dual_face import _LinearProgram

ANSWER = '{\n  "w": [1],\n  "b": 0\n}\n'


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"```json\n{ANSWER}```\n", "JSON in a Markdown fence"),
        (f"Here it is:\n\n```\n{ANSWER}```", "JSON in a Markdown fence"),
        (f"// From the solver.\n{ANSWER}", "JSON with comments"),
        (ANSWER.replace("],", "], # weights"), "JSON with comments"),
        (f"iterations: 12\n{ANSWER}", "JSON after other text"),
        ("{'w': [1], 'b': 0}", "a Python dict"),
        ("{ w: [1], b: 0 }", "a JavaScript object"),
        ("w: [1]\nb: 0\n", "YAML"),
    ],
)
def test_an_answer_that_is_not_json_is_named(text, name, tmp_path):
    (path := tmp_path / "answer.json").write_text(text)
    with pytest.raises(io.FileError, match=f"this is {name}, which is not read"):
        io.read_answer(path)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"% Iris\n\n@RELATION iris\n@data\n1,2,a\n", "ARFF"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 3\n", "Matrix Market"),
        (b"[[1, 2, 0],\n [3, 4, 1]]\n", "JSON"),
        (b"<!DOCTYPE html>\n<html>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "a Git LFS pointer"),
        (b"svm_type c_svc\nkernel_type rbf\n", "a trained model"),
        (b"PK\x03\x04\0\0", "a ZIP archive"),
        (b"\x93NUMPY\x01\0", "a NumPy file"),
    ],
)
def test_data_of_another_format_are_named_whatever_the_file_is_called(content, name, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(io.FileError, match=f"this is {name}"):
        io.read_data(path)


def test_a_wide_w_is_written_by_its_entries(tmp_path):
    d = 2**21
    problem = SVCProblem(sp.csr_array(([1.0, 1.0], [0, d - 1], [0, 1, 2]), (2, d)), [0, 1], C=9)
    (path := tmp_path / "answer.json").write_text(json.dumps(solve(problem).to_dict()))
    assert path.stat().st_size < 2000
    assert io.read_answer(path).w[[0, 1, -1]] == pytest.approx([-1, 0, 1])


@pytest.mark.parametrize(("kernel", "gap"), [("linear", 0.0), ("linear", 2.0), ("rbf", 2.0)])
def test_identical_rows_share_one_linear_programme(kernel, gap, monkeypatch):
    y = np.arange(300) % 3 == 0
    weights = 1.0 + np.arange(300) % 2
    problem = SVCProblem(gap * y[:, None], y, kernel=kernel, gamma=1, sample_weight=weights)
    found, calls = analyze_uniqueness(solve(problem)), []
    for kind, name in ((_LinearProgram, "maximiser"), (ExactFace, "_maximise")):
        method = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *it, method=method: calls.append(1) or method(*it))
    # At one point the smaller class is at its bounds. At two, each class carries 2/‖φ(x) − φ(z)‖².
    total = 2 / (gap**2 if kernel == "linear" else 2 - 2 * np.exp(-(gap**2))) if gap else np.inf
    expected = np.column_stack([weights * y * (gap == 0), np.minimum(weights, total)])
    np.testing.assert_allclose(found.alpha_ranges, expected, atol=1e-9)
    assert len(calls) <= 4


def test_all_that_a_check_returns_prints_in_ascii(monkeypatch):
    problem = cvxsvm.MulticlassProblem([[0], [2], [6]], ["α", "β", "\udc80"])
    report = check(problem, [Answer(alpha=[9, 1], b=0)] * 3)
    monkeypatch.setattr(sys, "stdout", console := streams.TextIOWrapper(streams.BytesIO(), "ascii"))
    parts = (problem, problem.parts, solve(problem), report, report.causes, report.measures)
    print(*parts, *map(repr, parts), flush=True)
    assert b"\\u03b1" in console.buffer.getvalue()
