"""Reading and rewriting CVXPY's expressions, without changing them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import cvxpy as cp
import numpy as np


def nodes(tree: Any) -> Iterator[Any]:
    """An expression, a constraint or an objective, and all that it is made of."""
    yield tree
    for argument in getattr(tree, "args", ()):
        yield from nodes(argument)


def rewritten(tree: Any, rule: Callable[[Any], Any]) -> Any:
    """A copy with `rule(node)` wherever that is not None. A constraint keeps its id."""
    if (replacement := rule(tree)) is not None:
        return replacement
    old = getattr(tree, "args", ())
    new = [rewritten(argument, rule) for argument in old]
    return tree if all(a is b for a, b in zip(old, new, strict=True)) else tree.copy(new)


def with_symmetric_forms(tree: Any) -> Any:
    """CVXPY compiles a quadratic form as if its matrix were symmetric, whether or not it is."""

    def rule(node: Any) -> Any:
        if not isinstance(node, cp.QuadForm) or (Q := node.args[1].value) is None:
            return None
        if not (Q != Q.T).sum():
            return None
        sign = 1 if node.is_convex() else -1
        return sign * cp.quad_form(node.args[0], cp.psd_wrap(sign * (Q + Q.T) / 2))

    return rewritten(tree, rule)


@contextmanager
def assigned(values: Iterable[tuple[Any, Any]]) -> Iterator[None]:
    """Give variables or parameters these values for a while, and leave none behind."""
    pairs = list(values)
    before = [(leaf, leaf.value) for leaf, _ in pairs]
    try:
        for leaf, value in pairs:
            leaf.save_value(np.reshape(value, leaf.shape, order="F"))
        yield
    finally:
        for leaf, value in before:
            leaf.save_value(value)
