"""Whether a problem has more than one optimum. b and α may vary, and after a change w too."""

from cvxsvm.uniqueness.analysis import analyze_uniqueness
from cvxsvm.uniqueness.report import Uniqueness

__all__ = ["Uniqueness", "analyze_uniqueness"]
