"""Other libraries' fitted models, read as the problems they claim to solve and their answers."""

from cvxsvm.adapters.models import check_model, from_model, read_model

__all__ = ["check_model", "from_model", "read_model"]
