"""Whether a problem has more than one optimum. w never does; b and α may."""

from cvxsvm.uniqueness.analysis import analyze_uniqueness
from cvxsvm.uniqueness.report import Uniqueness

__all__ = ["Uniqueness", "analyze_uniqueness"]
