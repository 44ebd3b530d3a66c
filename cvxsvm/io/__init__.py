"""Data files, weights and answers. Whatever is ambiguous is refused with its file and line."""

from cvxsvm.io.answers import read_answer, write_answer
from cvxsvm.io.data import read_data, read_weights, write_weights
from cvxsvm.io.dataset import Dataset
from cvxsvm.io.svmlight import write_svmlight
from cvxsvm.io.text import FileError, read_text

__all__ = [
    "Dataset",
    "FileError",
    "read_answer",
    "read_data",
    "read_text",
    "read_weights",
    "write_answer",
    "write_svmlight",
    "write_weights",
]
