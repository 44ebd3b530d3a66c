"""What is solved: the five models, each as data for one standard form. All of it is immutable."""

from cvxsvm.problems.answer import Answer, HasAnswer, Point, as_answer
from cvxsvm.problems.base import Problem, TwoClassProblem, as_problem
from cvxsvm.problems.multiclass import MulticlassProblem, SubProblem
from cvxsvm.problems.nu import NuSVCProblem, NuSVRProblem
from cvxsvm.problems.one_class import OneClassProblem
from cvxsvm.problems.standard_form import QP, StandardForm
from cvxsvm.problems.svc import SVCProblem
from cvxsvm.problems.svr import RegressionProblem, SVRProblem

# By the names that files and the command line use.
MODELS: dict[str, type[Problem]] = {
    "svc": SVCProblem,
    "nu-svc": NuSVCProblem,
    "svr": SVRProblem,
    "nu-svr": NuSVRProblem,
    "one-class": OneClassProblem,
}

__all__ = [
    "MODELS",
    "QP",
    "Answer",
    "HasAnswer",
    "MulticlassProblem",
    "NuSVCProblem",
    "NuSVRProblem",
    "OneClassProblem",
    "Point",
    "Problem",
    "RegressionProblem",
    "SVCProblem",
    "SVRProblem",
    "StandardForm",
    "SubProblem",
    "TwoClassProblem",
    "as_answer",
    "as_problem",
]
