"""Named relatives of the SVM. Each file states one as its paper does.

Those that are data for the standard form are problems, and have the fast solver. The others are
primal formulations, which are solved and proved as any changed problem is.
"""

from cvxsvm.variants.huber import HuberProblem
from cvxsvm.variants.least_squares import LeastSquaresProblem
from cvxsvm.variants.quantile import QuantileProblem
from cvxsvm.variants.ranking import ranking_svm
from cvxsvm.variants.several_classes import crammer_singer, weston_watkins
from cvxsvm.variants.sparse import elastic_net_svm, l1_svm
from cvxsvm.variants.svdd import SVDDProblem

__all__ = [
    "HuberProblem",
    "LeastSquaresProblem",
    "QuantileProblem",
    "SVDDProblem",
    "crammer_singer",
    "elastic_net_svm",
    "l1_svm",
    "ranking_svm",
    "weston_watkins",
]
