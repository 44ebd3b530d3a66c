"""scikit-learn estimators whose every fit is certified. They need the `sklearn` extra."""

from cvxsvm._util.limits import require_extra

require_extra("sklearn", "sklearn", "cvxsvm.estimators")

from cvxsvm.estimators.classifiers import ReferenceNuSVC, ReferenceSVC
from cvxsvm.estimators.single import ReferenceNuSVR, ReferenceOneClassSVM, ReferenceSVR

__all__ = [
    "ReferenceNuSVC",
    "ReferenceNuSVR",
    "ReferenceOneClassSVM",
    "ReferenceSVC",
    "ReferenceSVR",
]
