"""Steinwart's "Support Vector Machines Are Universally Consistent" (2002), as working tools."""

from cvxsvm.theory.bounds import (
    Theorem1Bound,
    covering_exponent,
    gaussian_covering_number,
    geometric_margin,
    greedy_net,
    kernel_distance,
    linear_sample_size,
    radius_margin_sample_size,
    theorem1_bound,
)
from cvxsvm.theory.distributions import Distribution, checkerboard, disc, ramp
from cvxsvm.theory.experiment import Experiment, Machine, consistency_experiment, default_machines
from cvxsvm.theory.scaling import Scaled, Schedule, beta_range, from_steinwart, to_steinwart

__all__ = [
    "Distribution",
    "Experiment",
    "Machine",
    "Scaled",
    "Schedule",
    "Theorem1Bound",
    "beta_range",
    "checkerboard",
    "consistency_experiment",
    "covering_exponent",
    "default_machines",
    "disc",
    "from_steinwart",
    "gaussian_covering_number",
    "geometric_margin",
    "greedy_net",
    "kernel_distance",
    "linear_sample_size",
    "radius_margin_sample_size",
    "ramp",
    "theorem1_bound",
    "to_steinwart",
]
