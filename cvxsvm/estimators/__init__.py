"""scikit-learn estimators whose every fit is certified. They need the `sklearn` extra."""

from cvxsvm._util.limits import require_extra

require_extra("sklearn", "sklearn", "cvxsvm.estimators")

from cvxsvm.estimators.classifiers import ReferenceNuSVC, ReferenceSVC  # noqa: E402
from cvxsvm.estimators.one_class import ReferenceOneClassSVM  # noqa: E402
from cvxsvm.estimators.regressors import ReferenceNuSVR, ReferenceSVR  # noqa: E402

__all__ = [
    "ReferenceNuSVC",
    "ReferenceNuSVR",
    "ReferenceOneClassSVM",
    "ReferenceSVC",
    "ReferenceSVR",
]
