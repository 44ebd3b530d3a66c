"""A large kernel statement is audited in blocks."""

import pytest
from cases import MODELS, blobs, random_problem
from test_compare import FAULTS

from cvxsvm import SVCProblem, dual, primal, solve
from cvxsvm.formulations import audit, statements


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(audit, "_MOST_WHOLE", 0)
    monkeypatch.setattr(audit, "_BLOCK", 15)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", MODELS)
def test_the_blocks_add_up_to_the_whole_statement(model, seed):
    solution = solve(problem := random_problem(seed, model, kernel="rbf"))
    for state in (primal, dual):
        found = audit.audit_side(state.__name__, solution)
        assert found.fault is None
        assert found.objective == pytest.approx(audit.audit(state(problem), solution).objective)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("side", ["primal", "dual"])
def test_blocks_show_a_fault_in_a_statement(fault, side, monkeypatch):
    X, y = blobs(1, 40, 2)
    X[0] *= -1
    solution = solve(SVCProblem(X + 1, y, kernel="rbf"))
    name = f"state_{side}"
    monkeypatch.setattr(statements, name, FAULTS[fault](getattr(statements, name)))
    assert "as stated" in audit.audit_side(side, solution).fault
