"""Other libraries' fitted models, read as the problems they claim to solve and their answers.

Each library has one file that ends in its `Adapter`. docs/adapters.md shows how to add another.
"""

from cvxsvm.adapters.adapter import Adapter, Inner, Training
from cvxsvm.adapters.models import check_model, from_model, read_model
from cvxsvm.adapters.reading import Part, Reading
from cvxsvm.adapters.registry import register, registered
from cvxsvm.io.model_file import ModelFile

__all__ = [
    "Adapter",
    "Inner",
    "ModelFile",
    "Part",
    "Reading",
    "Training",
    "check_model",
    "from_model",
    "read_model",
    "register",
    "registered",
]
