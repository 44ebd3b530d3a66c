"""Damaged files: each gives one clear line, or exactly what the damaged text says."""

import random
from contextlib import suppress

import numpy as np
import pytest

from cvxsvm import InvalidProblemError
from cvxsvm._util.arrays import dense
from cvxsvm.io import read_answer, read_data, read_weights

SVMLIGHT = b"# rows\n+1 qid:1 1:0.5 3:-2e1\n-1 2:1 # b\n-1\n+1 4:.25 1:7\n"
NUMBERS = b"a,b,label\n0.5,-2e1,1\n1.25,3,0\n7,.25,1\n-4.5,6,0\n0.75,8,1\n2.5,9,0\n"
EUROPEAN = 'Loans\n\nid;"net; pay";age;kind\n1;1.250,5;3;sí\n2;0,25;4;no\n3;7;5;sí\n'.encode()
ANSWER = b'{"version": 1, "alpha": [0.5, "1/3"], "support": [[0], [2]], "b": -1e-3}'
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|:.#\"'-+e0199[]{}\\\0\xff\x0c\x1c"),
    *(
        word.encode()
        for word in ("nan", "inf", "1e999", "9" * 400, "qid:", "null", "−", "١", "\u2028")
    ),
]
ROUNDS = 1000


def damaged(content, seed):
    chance = random.Random(seed)
    for _ in range(chance.choice([1, 1, 2, 6])):
        start = chance.randrange(len(content) + 1)
        end = start + chance.choice([0, 1, 1, 5, 1000])
        content = content[:start] + chance.choice([b"", chance.choice(PIECES)]) + content[end:]
    return content


def survivors(path, content, read):
    """Each damaged text that `read` accepts, with the result."""
    accepted = []
    for seed in range(ROUNDS):
        path.write_bytes(damaged(content, seed))
        message = None
        try:
            accepted.append((read(path), path.read_text(encoding="utf-8")))
        except InvalidProblemError as error:
            message = str(error)
        assert message is None or (path.name in message and message.isprintable()), seed
    assert 0.01 * ROUNDS < len(accepted) < 0.9 * ROUNDS
    return accepted


def test_damaged_svmlight_means_what_it_says(tmp_path):
    for data, text in survivors(tmp_path / "data", SVMLIGHT, read_data):
        if data.zero_based is None:
            continue
        rows = [fields for line in text.split("\n") if (fields := line.split("#")[0].split())]
        X = np.zeros(data.X.shape)
        for i, fields in enumerate(rows):
            for index, value in (field.split(":") for field in fields[1:] if "qid" not in field):
                X[i, int(index) - (not data.zero_based)] = float(value)
        assert np.array_equal(data.X.toarray(), X)
        assert data.y.tolist() == [float(fields[0]) for fields in rows]


def test_a_damaged_table_loses_no_intact_row_in_silence(tmp_path):
    intact = {line: [float(x) for x in line.split(",")] for line in NUMBERS.decode().split()[1:]}
    for data, text in survivors(tmp_path / "data", NUMBERS, read_data):
        if data.X.shape[1] != 2 or "column 3" not in data.label.split(",")[0]:
            continue  # The damage changed the columns, and the report says so.
        rows = []
        for x, label in zip(data.X.tolist(), data.y.tolist(), strict=True):
            with suppress(ValueError):
                rows.append([*x, float(label)])
        assert all(intact[line] in rows for line in text.split("\n") if line in intact), text


@pytest.mark.parametrize("task", ["classification", "regression", "unlabelled"])
def test_damaged_tables_give_finite_data_and_a_report(tmp_path, task):
    content = EUROPEAN if task == "classification" else NUMBERS.replace(b",", b" ")
    for data, _ in survivors(tmp_path / "data", content, lambda path: read_data(path, task=task)):
        assert np.isfinite(dense(data.X)).all()
        assert data.y is None or data.y.shape == data.X.shape[:1]
        assert str(data).replace("\n", "").isprintable()


def test_damaged_answers_and_weights(tmp_path):
    for answer, text in survivors(tmp_path / "answer", ANSWER, read_answer):
        assert text.rstrip().endswith("}")
        assert answer.alpha is not None
    for weights, _ in survivors(tmp_path / "weights", b"1\n2.5 # b\n0\n1e3\n", read_weights):
        assert np.all((weights >= 0) & np.isfinite(weights))
