"""A second opinion on a saved solution, which needs no trust in the rest of cvxsvm.

    python verify.py FILE

It imports only the standard library and python-flint, and states each model as a textbook does.
By weak duality D(α) ≤ optimum ≤ P(w, b) for any feasible α, and ½‖w − w*‖² ≤ P − D. So it checks
that α is feasible, that lower ≤ D(α), that P(w, b) ≤ upper, and the file's bound on ‖w − w*‖.

Every float means the fraction that it is. Arithmetic is exact, but for roots and exponentials:
those are Arb's balls, and a comparison of balls is true only if it holds for all their points.

The exit status is 0 if all of that holds, 1 if not, and 2 for a file that cannot be read.
"""

import json
import math
import sys
from collections import Counter, defaultdict
from itertools import combinations_with_replacement
from typing import Any

from flint import arb, ctx, fmpq

Row = tuple[Any, ...]

COMMON = "model", "X", "column_names", "kernel", "sample_weight"
SETTINGS = {
    "svc": ("y", "C", "class_weight", "loss", "intercept", "intercept_scaling"),
    "svr": ("y", "C", "epsilon", "loss", "intercept", "intercept_scaling"),
    "nu-svc": ("y", "nu"),
    "nu-svr": ("y", "C", "nu"),
    "one-class": ("nu",),
}


def number(value: Any) -> Any:
    return fmpq(value) if isinstance(value, str) else fmpq(*value.as_integer_ratio())


def dot(x: Any, z: Any) -> Any:
    return sum((left * right for left, right in zip(x, z, strict=True)), fmpq(0))


def plus(x: Any) -> Any:
    """max(x, 0)."""
    return fmpq(0) if x <= 0 else (x + abs(x)) / 2


def kernel(k: dict[str, Any], x: Row, z: Row) -> Any:
    match k["name"]:
        case "constant" if k["value"] >= 0:
            return number(k["value"])
        case "linear":
            return dot(x, z)
        case "poly" if k["coef0"] >= 0 and k["gamma"] > 0 and k["degree"] >= 1:
            return (number(k["gamma"]) * dot(x, z) + number(k["coef0"])) ** int(k["degree"])
        case "exponential":
            return arb(dot(x, z)).exp()
        case "vovk" if dot(x, x) < 1 and dot(z, z) < 1 and k["alpha"] > 0:
            return arb(1 - dot(x, z)) ** -arb(k["alpha"])
        case "intersection" if min(*x, *z) >= 0:
            return sum(map(min, x, z, strict=True))
        case "chi-squared" if k["gamma"] > 0 and min(*x, *z) >= 0:
            terms = ((a - b) ** 2 / (a + b) for a, b in zip(x, z, strict=True) if a + b != 0)
            return arb(-number(k["gamma"]) * sum(terms)).exp()
        case "sum":
            return kernel(k["left"], x, z) + kernel(k["right"], x, z)
        case "product":
            return kernel(k["left"], x, z) * kernel(k["right"], x, z)
    distances, q, pi = [abs(a - b) for a, b in zip(x, z, strict=True)], arb(k.get("q", 0)), arb.pi()
    match k["name"]:
        case "rbf" if k["gamma"] > 0:
            return arb(-number(k["gamma"]) * dot(distances, distances)).exp()
        case "laplacian" if k["gamma"] > 0:
            return arb(-number(k["gamma"]) * sum(distances)).exp()
        case "strong-fourier" if 0 < q < 1:
            return math.prod(
                (1 - q * q) / (2 - 4 * q * arb(t).cos() + 2 * q * q) for t in distances
            )
        case "weak-fourier" if q > 0 and arb(max(distances)) < 2 * pi:
            return math.prod(
                pi * ((pi - t) / q).cosh() / (2 * q * (pi / q).sinh()) for t in distances
            )
    raise ValueError(f"the kernel {k} is not one that a theorem makes semidefinite here")


def features(k: dict[str, Any], x: Row) -> list[Any]:
    """φ(x), with k(x, z) = φ(x)·φ(z)."""
    if k["name"] in ("sum", "product"):
        left, right = features(k["left"], x), features(k["right"], x)
        return left + right if k["name"] == "sum" else [a * b for a in left for b in right]
    if k["name"] != "poly":
        return {"linear": list(x), "constant": [arb(k.get("value", 0)).sqrt()]}[k["name"]]
    # The multinomial theorem, on the variables (√coef0, √gamma·x).
    scaled = [arb(k["coef0"]).sqrt()] * (k["coef0"] != 0) + [
        arb(k["gamma"]).sqrt() * it for it in x
    ]
    monomials: list[Counter[int]] = [
        Counter(it) for it in combinations_with_replacement(range(len(scaled)), k["degree"])
    ]
    return [
        (arb.fac_ui(k["degree"]) / math.prod(map(math.factorial, powers.values()))).sqrt()
        * math.prod(scaled[i] for i in powers.elements())
        for powers in monomials
    ]


def given_matrix(G: list[Row], shift: Any, m: list[Any]) -> list[Row]:
    """Symmetrised, shifted and centred. The centre changes no dual objective where Σβ = 0."""
    every = range(len(G))
    return [
        tuple((G[i][j] + G[j][i]) / 2 + shift * int(i == j) - m[i] - m[j] for j in every)
        for i in every
    ]


def is_semidefinite(K: list[Any]) -> bool:
    """By elimination: each pivot is positive, or else is 0 with all of its row."""
    while K:
        (pivot, *first), rest = K[0], [row[1:] for row in K[1:]]
        if pivot > 0:
            ratios = [it / pivot for it in first]
            K = [
                [a - r * b for a, b in zip(row, first, strict=True)]
                for row, r in zip(rest, ratios, strict=True)
            ]
        elif all(it == 0 for it in K[0]):
            K = rest
        else:
            return False
    return True


class Machine:
    """g = ⟨w, φ(·)⟩ at the rows, and ‖w‖², for a w that is given or is Σ coefᵢφ(xᵢ)."""

    def __init__(self, k: dict[str, Any], X: list[Row], coef: list[Any], w: Any = None) -> None:
        merged: dict[Row, Any] = defaultdict(fmpq)
        for x, value in zip(X, coef, strict=True):
            merged[x] += value
        if k["name"] == "linear" and w is None:
            w = [dot(column, coef) for column in zip(*X, strict=True)]
        if w is not None:
            self.g = [dot(w, features(k, x)) for x in X]
        elif k["name"] == "precomputed":
            self.g = [dot(row, coef) for row in X]
        else:
            self.g = [
                sum((c * kernel(k, x, z) for z, c in merged.items() if c), fmpq(0)) for x in X
            ]
        self.square = dot(coef, self.g) if w is None else dot(w, w)


def rows_of(table: Any) -> list[Row]:
    if isinstance(table, dict):  # Sparse: each row lists [column, value].
        rows = [[0] * table["columns"] for _ in table["rows"]]
        for row, entries in zip(rows, table["rows"], strict=True):
            if len(dict(entries)) < len(entries) or min(dict(entries), default=0) < 0:
                raise ValueError("a sparse row has a repeated or negative column")
            for column, value in entries:
                row[column] = value
        table = rows
    return [tuple(map(number, row)) for row in table]


def checks(saved: dict[str, Any]) -> dict[str, bool]:
    problem, answer, proof, found = saved["problem"], saved["answer"], saved["proof"], {}
    if (model := problem["model"]) not in SETTINGS:
        raise ValueError(f"the model {model!r} is not known")
    if foreign := problem.keys() - {*SETTINGS[model], *COMMON}:
        raise ValueError(f"the model {model!r} has no {min(foreign)!r}")
    if (loss := problem.get("loss", "hinge")) not in ("hinge", "squared_hinge"):
        raise ValueError(f"the loss {loss!r} is not known")
    if (intercept := problem.get("intercept", "free")) not in ("free", "none", "penalized"):
        raise ValueError(f"the intercept {intercept!r} is not known")
    k, X = problem["kernel"], rows_of(problem["X"])
    n, centre = len(X), [fmpq(0)] * len(X)
    if k["name"] == "precomputed":
        shift, largest = number(proof["shift"]), max(abs(it) for row in X for it in row)
        found[f"the shift {proof['shift']:g} is within K's digits"] = shift <= n * largest / 1000
        if "centre" in proof:
            centre = [number(it) for it in proof["centre"]]
            found["K may be centred, as Σβ = 0"] = intercept == "free" and model != "one-class"
        X = given_matrix(X, shift, centre)
        with ctx.workprec(ctx.prec + 8 * n):  # Elimination widens the balls at every step.
            definite = is_semidefinite([list(map(arb, row)) for row in X])
        found["K + shift·I is semidefinite"] = definite or is_semidefinite(X)

    # The answer, in full precision where the file has that. A ν-SVC's was divided by ρ.
    full, w = answer.get("exact", answer), None if "exact" in answer else answer.get("w")
    rho = number(full.get("rho", 0))
    epsilon = number(problem.get("epsilon", full.get("epsilon", 0)))
    scale = rho if model == "nu-svc" and rho else 1
    coef = [scale * number(it) for it in full["coef"]]
    b = scale * number(full["b"]) + dot(centre, coef)
    primal = Machine(k, X, coef, w and [scale * number(it) for it in w])
    f = [g + b for g in primal.g]
    if full is not answer:
        found["the floats are the fractions, rounded"] = are_roundings(answer, k, X)

    # Each model: the residuals r, whose positive part is ξ; `more`, the primal's other terms;
    # `linear`, the dual's linear term; and `sums`, whether the dual's other constraints hold.
    beta = [number(it) for it in proof["coef"]]  # yᵢαᵢ, or α⁺ − α⁻.
    nu, hard = problem.get("nu", 0), problem.get("C") == "inf"
    C = [number(1 if hard else problem.get("C", 1)) * number(u) for u in problem["sample_weight"]]
    mass, total, alpha = number(nu) * sum(C), sum(beta), [abs(it) for it in beta]
    if model in ("svc", "nu-svc"):
        last = max(problem["y"])
        y = [1 if label == last else -1 for label in problem["y"]]
        alpha = [sign * it for sign, it in zip(y, beta, strict=True)]
    else:
        y = [number(it) for it in problem.get("y", [])]
    match model:
        case "svc":
            C = [c * weight for c, weight in zip(C, class_weights(problem), strict=True)]
            r = [1 - s * it for s, it in zip(y, f, strict=True)]
            more, linear, sums = 0, sum(alpha), True
        case "nu-svc":
            limit = 2 * min(sum(c for c, s in zip(C, y, strict=True) if s == it) for it in (1, -1))
            if nu >= float(limit / sum(C)):  # That float stands for the limit.
                mass = limit
            r, more, linear = [rho - s * it for s, it in zip(y, f, strict=True)], -mass * rho, 0
            sums = sum(alpha) == mass
        case "one-class":
            alpha, total = beta, total - mass
            r, more, linear, sums = [-it for it in f], mass * b, 0, rho == -b
        case "svr":
            r = [abs(z - it) - epsilon for z, it in zip(y, f, strict=True)]
            more, linear, sums = 0, dot(y, beta) - epsilon * sum(alpha), epsilon >= 0
        case "nu-svr":
            r = [abs(z - it) - epsilon for z, it in zip(y, f, strict=True)]
            more, linear, sums = mass * epsilon, dot(y, beta), sum(alpha) <= mass and epsilon >= 0

    squared = loss == "squared_hinge" and not hard
    square = primal.square
    dual_square = square if beta == coef and not w else Machine(k, X, beta).square
    if intercept == "penalized":  # Then b/σ is the weight of a constant feature σ.
        sigma = number(problem["intercept_scaling"])
        square, dual_square = square + b * b / sigma**2, dual_square + (sigma * total) ** 2
    terms = [(c, a, plus(it)) for c, a, it in zip(C, alpha, r, strict=True) if c or a]
    in_box = all(c > 0 and a >= 0 and (a <= c or hard or squared) for c, a, _ in terms)
    found["α is feasible"] = in_box and sums and (total == 0 or intercept != "free")
    found["b is 0 if there is no intercept"] = b == 0 or intercept != "none"
    if not in_box:
        return found

    D = linear - dual_square / 2 - squared * sum(a * a / (4 * c) for c, a, _ in terms)
    losses = 0 if hard else sum(c * (xi * xi if squared else xi) for c, _, xi in terms)
    P = square / 2 + more + losses
    stretch = 0
    if hard:  # Scale (w, b) up until the least margin is 1.
        worst = max(it if isinstance(it, fmpq) else it.upper().fmpq() for _, _, it in terms)
        found["the classes are separated"] = worst < 1
        stretch = worst / (1 - worst) if worst < 1 else 0
        P *= (1 + stretch) ** 2
    lower, upper, w_error = (number(proof[name]) for name in ("lower", "upper", "w_error"))
    found[f"lower = {proof['lower']!r} ≤ D(α)"] = lower <= D
    found[f"P(w, b) ≤ upper = {proof['upper']!r}"] = upper >= P
    room = w_error - (stretch * arb(square).sqrt() if stretch else 0)
    distance = "‖ρw − w*‖" if model == "nu-svc" else "‖w − w*‖"
    found[f"{distance} ≤ {proof['w_error']!r}"] = room >= 0 and room * room >= 2 * (P - D)
    return found


def class_weights(problem: dict[str, Any]) -> list[Any]:
    y, counts, given = problem["y"], Counter(problem["y"]), problem["class_weight"]
    if given == "balanced":
        return [fmpq(len(y), 2 * counts[label]) for label in y]
    return [number(dict(given or []).get(label, 1)) for label in y]


def are_roundings(answer: dict[str, Any], k: dict[str, Any], X: list[Row]) -> bool:
    exact = answer["exact"]
    floats, coef = list(answer["coef"]), [number(it) for it in exact["coef"]]
    pairs = list(zip(floats, coef, strict=True))
    pairs += [
        (answer[name], number(exact[name])) for name in ("b", "rho", "epsilon") if name in answer
    ]
    if "w" in answer:
        columns = zip(*(features(k, x) for x in X), strict=True)
        pairs += zip(answer["w"], (dot(column, coef) for column in columns), strict=True)
    return not any(
        abs(number(near) - true) * 2**52 > abs(true) + fmpq(1, 2**1020) for near, true in pairs
    )


def main(path: str) -> int:
    try:
        with open(path, encoding="utf-8-sig") as file:
            saved = json.load(file)
        if (saved["format"], saved["version"]) != ("cvxsvm-saved", 1):
            raise ValueError("it is not version 1 of cvxsvm-saved")
        bits = min(int(saved["answer"].get("exact", {}).get("bits", 0)), 4096)
        for spare in (256, 2048):  # A gap of all but 0 shows only in many digits.
            with ctx.workprec(2 * bits + spare):
                if all((found := checks(saved)).values()):
                    break
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        print(f"cannot read {path!a}: {error!a}", file=sys.stderr)
        return 2
    for claim, holds in found.items():
        print("holds  " if holds else "FAILS  ", claim)
    return 0 if all(found.values()) else 1


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if len(sys.argv) != 2:
        print("usage: python verify.py FILE", file=sys.stderr)
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else 2)
