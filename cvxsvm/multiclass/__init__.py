"""`solve` for every kind of problem, and what it returns for several classes."""

from typing import Any

from cvxsvm.multiclass.solution import MulticlassSolution
from cvxsvm.multiclass.solving import solve
from cvxsvm.problems import MulticlassProblem, SubProblem, SVCProblem
from cvxsvm.problems.arguments import class_weights, known_weights, read_classes

OneVsOne = MulticlassProblem
Pair = SubProblem
MulticlassProblem.solve = solve


def one_vs_one(X: Any, y: Any, model: Any = SVCProblem, **options: Any) -> Any:
    return MulticlassProblem(X, y, model=model, **options)


__all__ = [
    "MulticlassSolution",
    "OneVsOne",
    "Pair",
    "class_weights",
    "known_weights",
    "one_vs_one",
    "read_classes",
    "solve",
]
