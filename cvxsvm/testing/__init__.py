"""Test your own SVM solver: assertions, revealing problems, a suite, and a shrinker."""

from cvxsvm.testing.export import export_catalogue
from cvxsvm.testing.program import Program, ProgramError
from cvxsvm.testing.selection import catalogue, parametrize
from cvxsvm.testing.shrinking import as_code, shrink
from cvxsvm.testing.suite import (
    Outcome,
    SuiteResult,
    assert_model_optimal,
    assert_optimal,
    run_suite,
)

__all__ = [
    "Outcome",
    "Program",
    "ProgramError",
    "SuiteResult",
    "as_code",
    "assert_model_optimal",
    "assert_optimal",
    "catalogue",
    "export_catalogue",
    "parametrize",
    "run_suite",
    "shrink",
]
