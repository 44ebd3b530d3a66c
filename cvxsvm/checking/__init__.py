"""Is another solver's answer right? If not, what is wrong with it?"""

from cvxsvm.checking.report import Cause, Report
from cvxsvm.checking.verdict import check

__all__ = ["Cause", "Report", "check"]
