"""Is another solver's answer right? If not, what is wrong with it?"""

from cvxsvm.checking.report import Cause, Report
from cvxsvm.checking.verdict import check, check_each

__all__ = ["Cause", "Report", "check", "check_each"]
