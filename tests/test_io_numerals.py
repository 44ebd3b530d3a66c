"""The patterns that recognise numbers."""

import time

import pytest

from cvxsvm.io import FileError, read_data


@pytest.mark.parametrize("digits", range(1, 10))
def test_any_number_of_decimals_is_a_number(tmp_path, digits):
    cells = [f"{whole}.{'123456789'[:digits]}" for whole in (0, 12, -1234)]
    (tmp_path / "data").write_text("".join(f"{cell},{cell}\n" for cell in cells))
    data = read_data(tmp_path / "data", task="regression")
    assert data.X.ravel().tolist() == data.y.tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    "text",
    [
        "1 1:1\n1" + " 1:1" * 10**5 + "x\n",
        "1 1:1\n1" + " " * 10**5 + "x\n",
        "1;2\n3;4\n" + "1" * 10**5 + "x;5\n",
        "1;2\n3;4\n1" + ",000" * 10**5 + "x;5\n",
    ],
    ids=["pairs", "spaces", "digits", "groups"],
)
def test_a_long_field_that_is_nearly_right_is_refused_in_linear_time(tmp_path, text):
    (tmp_path / "data").write_text(text)
    start = time.process_time()
    with pytest.raises(FileError, match="line"):
        read_data(tmp_path / "data", task="regression")
    assert time.process_time() - start < 5  # Quadratic time would be minutes.
