"""skglm's LinearSVC. It has no intercept, whatever `fit_intercept` says, and keeps every α."""

from cvxsvm.adapters import layouts
from cvxsvm.adapters.adapter import Adapter
from cvxsvm.adapters.fitted import Fitted
from cvxsvm.adapters.linear_estimators import linear_answers, linear_reading, positive_first
from cvxsvm.adapters.reading import Reading
from cvxsvm.adapters.scikit_learn import estimator_adapter
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer


def _read(fitted: Fitted) -> Reading:
    if fitted.sample_weight is not None:
        raise InvalidProblemError("skglm's LinearSVC takes no sample_weight. Leave it out.")
    X = fitted.points()
    order = positive_first(fitted.classes)
    count = 1 if len(order) == 2 else len(order)
    alphas = fitted.array("dual_coef_", count, X.shape[0])
    answers = [
        Answer(alpha=alpha, w=answer.w, b=answer.b)
        for alpha, answer in zip(alphas, linear_answers(fitted, X, count), strict=True)
    ]
    options = {"C": fitted.get("C"), "intercept": "none"}
    parts = layouts.rest_parts(X, fitted.y, order, answers, None, **options)
    return linear_reading(fitted, X, parts)


ADAPTER: Adapter = estimator_adapter("skglm", {"LinearSVC": _read})
