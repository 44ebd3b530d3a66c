"""Certified machines at growing n, and how far their risk is above the Bayes risk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from cvxsvm import kernels
from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.progress import progress_bar
from cvxsvm._util.validation import as_count
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.kernels import Kernel
from cvxsvm.problems import SVCProblem
from cvxsvm.solver import solve
from cvxsvm.theory.distributions import Distribution, disc
from cvxsvm.theory.scaling import Schedule, beta_range

SIZES = (50, 100, 200, 400, 800, 1600, 3200)


@dataclass(frozen=True)
class Machine:
    """An SVM for every sample size.

    Args:
        kernel: a kernel object, such as `RBF(0.5)`.
        schedule: how its cost changes with the number of rows.
    """

    kernel: Kernel
    schedule: Schedule


def allowed_schedule(kernel: Kernel, dimension: int, c: float) -> Schedule:
    """β at nine tenths of Theorem 2's limit; for a kernel that has none, of a smooth one's."""
    limit = beta_range(kernel, dimension)[1] if kernel.universal else 1 / dimension
    return Schedule(0.9 * limit, c)


def default_machines(dimension: int = 2) -> dict[str, Machine]:
    """The five universal kernels, sized for [0, 0.7]², and two machines that must fail.

    Args:
        dimension: the number of columns, which limits each schedule's β.
    """
    chosen = {
        "Gaussian": (kernels.RBF(50.0), 100),
        "exponential": (kernels.Exponential(), 10_000),
        "Vovk": (kernels.Vovk(1.0), 10_000),
        "strong Fourier": (kernels.StrongFourier(0.85), 10),
        "weak Fourier": (kernels.WeakFourier(0.1), 3),
        "linear": (kernels.Linear(), 100),
    }
    machines = {
        name: Machine(kernel, allowed_schedule(kernel, dimension, c))
        for name, (kernel, c) in chosen.items()
    }
    return machines | {"Gaussian, c/n²": Machine(kernels.RBF(50.0), Schedule(-1.0, 100))}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Experiment(Reportable):
    distribution: Distribution
    dimension: int
    bayes_risk: float
    machines: dict[str, Machine]
    sizes: tuple[int, ...]
    excess_risk: dict[str, Matrix]  # By machine: one row a size, one column a repeat.

    def mean(self, name: str) -> Vector:
        """One machine's excess risk at each size, averaged over the repeats.

        Args:
            name: a key of `machines`.
        """
        return self.excess_risk[name].mean(axis=1)

    def standard_error(self, name: str) -> Vector:
        """The standard error of each such mean.

        Args:
            name: a key of `machines`.
        """
        risks = self.excess_risk[name]
        return risks.std(axis=1, ddof=1) / np.sqrt(risks.shape[1])

    def is_covered(self, machine: Machine) -> bool:
        """Whether Theorem 2 promises that this machine's excess risk tends to zero.

        Args:
            machine: a kernel with its schedule.
        """
        try:
            low, high = beta_range(machine.kernel, self.dimension)
        except InvalidProblemError:
            return False
        return low < machine.schedule.beta < high

    def title(self) -> str:
        return (
            f"Excess risk in % ± its standard error, on {self.distribution.name} "
            f"(Bayes risk {100 * self.bayes_risk:.3g}%)"
        )

    def report_rows(self) -> Rows:
        rows = [("rows", "".join(f"n={n}".ljust(11) for n in self.sizes))]
        for name, machine in self.machines.items():
            pairs = zip(100 * self.mean(name), 100 * self.standard_error(name), strict=True)
            cells = "".join(f"{mean:.1f}±{error:.1f}".ljust(11) for mean, error in pairs)
            rows.append((name + ("" if self.is_covered(machine) else " *"), cells))
        if not all(map(self.is_covered, self.machines.values())):
            rows.append(("", "* Theorem 2 makes no promise for this kernel and schedule."))
        return rows

    def to_dict(self) -> dict[str, Any]:
        machines = {
            name: {
                "kernel": machine.kernel,
                **vars(machine.schedule),
                "covered": self.is_covered(machine),
                "excess_risk": self.mean(name),
                "standard_error": self.standard_error(name),
            }
            for name, machine in self.machines.items()
        }
        heading = {"distribution": self.distribution.name, "bayes_risk": self.bayes_risk}
        return plain(heading | {"sizes": self.sizes, "machines": machines})


def consistency_experiment(
    distribution: Distribution | None = None,
    machines: Mapping[str, Machine] | None = None,
    *,
    sizes: Iterable[int] = SIZES,
    repeats: int = 5,
    test_points: int = 5000,
    seed: int = 0,
    progress: bool | None = None,
) -> Experiment:
    """Train each machine on the same samples, `repeats` times at each size.

    The excess risk is the mean of |2p − 1| over fresh points where the machine and the Bayes rule
    differ. It needs no test labels, and so has none of their noise.

    Args:
        distribution: where the samples come from. By default it is `disc()`.
        machines: a `Machine` for each name. By default they are `default_machines`.
        sizes: the numbers of training rows.
        repeats: the number of samples of each size, at least 2.
        test_points: the number of fresh points on which each risk is measured.
        seed: of the random generator.
        progress: whether to show a progress bar. None shows one on a terminal.
    """
    distribution = distribution or disc()
    sizes = tuple(as_count(n, "each size") for n in sizes)
    if not sizes or as_count(repeats, "repeats") < 2:
        raise InvalidProblemError("Error bars need at least one size and two repeats.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InvalidProblemError(f"seed must be a whole number from 0, not {seed!r}.")
    generator = np.random.default_rng(seed)
    Z, p = distribution.draw(as_count(test_points, "test_points"), generator)
    known, dimension = distribution.bayes_risk, Z.shape[1]
    bayes_risk = float(np.minimum(p, 1 - p).mean()) if known is None else known
    machines = dict(machines or default_machines(dimension))
    excess = {name: np.zeros((len(sizes), repeats)) for name in machines}
    with progress_bar(sum(sizes) * repeats, progress, unit="row") as bar:
        for (k, n), repeat in product(enumerate(sizes), range(repeats)):
            X, y = distribution.sample(n, generator)
            Z, p = distribution.draw(test_points, generator)
            for name, machine in machines.items():
                differs = (_predictions(name, machine, X, y, Z) > 0) != (p > 0.5)
                excess[name][k, repeat] = np.mean(np.abs(2 * p - 1) * differs)
            bar.update(n)
    return Experiment(
        distribution=distribution,
        dimension=dimension,
        bayes_risk=bayes_risk,
        machines=machines,
        sizes=sizes,
        excess_risk=excess,
    )


def _predictions(name: str, machine: Machine, X: Matrix, y: Vector, Z: Matrix) -> Vector:
    if y.min() == y.max():  # With one class, w = 0 and b = that label is optimal.
        return np.full(len(Z), y[0])
    try:
        problem = SVCProblem(X, y, C=machine.schedule.C(len(X)), kernel=machine.kernel)
        return solve(problem, progress=False).predict(Z)
    except (InvalidProblemError, NotCertifiedError) as error:
        error.args = (f"The machine {name!r} at n = {len(X):,}: {error}",)
        raise
