"""A filled template is the statement itself, as CVXPY would compile it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cvxsvm.formulations.statements import state_dual, state_primal
from cvxsvm.problems import QP
from cvxsvm.problems.losses import HARD_MARGIN, HINGE
from cvxsvm.solver import template
from cvxsvm.solver.backends import compile_for_osqp, run_osqp


def random_data(hard=False, rhs=(0.0,)):
    generator = np.random.default_rng(1)
    qp = QP(
        signs=generator.choice([-1.0, 1.0], 32),
        targets=generator.normal(size=32),
        C=np.full(32, np.inf) if hard else generator.random(32),
        rhs=np.array(rhs),
        loss=HARD_MARGIN if hard else HINGE,
    )
    return qp, generator.normal(size=(32, 8))  # Sizes that need no padding.


def iterate(statement, compiled):
    """OSQP's tenth iterate depends on every number it is given, but not on the variables' order."""
    found = run_osqp(compiled, 1e-12, 10, 60)
    result = compiled.unpack(found.x, found.y)
    return {name: (result.primal_vars | result.dual_vars)[it.id] for name, it in statement.items()}


def uses_a_template_and_is_right(state, qp, matrix, gram):
    statement = state(qp, matrix)
    direct = iterate(statement, compile_for_osqp(statement.cvxpy_problem))
    first, second = (template.compiled(state, qp, matrix, gram=gram) for _ in range(2))
    filled = iterate(*first)
    assert direct.keys() == filled.keys()
    for name, values in direct.items():
        assert_allclose(filled[name], values, rtol=1e-7, atol=1e-7)
    return first[0] is second[0]


@pytest.mark.parametrize("rhs", [[], [0.0], [2.5], [1.5, -1.5], [1.0, -3.0]], ids=str)
@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("state", [state_primal, state_dual])
def test_filling_equals_compiling(state, hard, rhs):
    qp, features = random_data(hard, rhs)
    matrix = features @ features.T if state is state_dual else features
    assert uses_a_template_and_is_right(state, qp, matrix, state is state_dual)


@pytest.mark.parametrize(
    "targets",
    [lambda qp: qp.targets + qp.C, lambda qp: qp.targets * qp.C, lambda qp: qp.targets - 1],
    ids=["sum", "product", "zero at ones"],
)
def test_a_statement_that_no_template_fits_is_compiled_directly(targets):
    def state(qp, K):
        return state_dual(QP(signs=qp.signs, targets=targets(qp), C=qp.C, rhs=qp.rhs), K)

    qp, features = random_data()
    assert not uses_a_template_and_is_right(state, qp, features @ features.T, True)
