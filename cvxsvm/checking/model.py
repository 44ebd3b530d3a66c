"""A model as `check` sees it: f at the training rows, and what rounding may have done to it."""

from dataclasses import dataclass, replace

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.certificate import Certificate, guesses
from cvxsvm.certificate.certify import ULPS
from cvxsvm.certificate.evaluation import Function
from cvxsvm.problems import Point, StandardForm

_NOISE = ULPS * UNIT_ROUNDOFF  # Of the terms of a sum: rounding an answer, and evaluating it.


@dataclass(frozen=True, eq=False)
class Model:
    """A whole point in the scale of the standard form. Its vectors have one entry a row of X."""

    form: StandardForm
    point: Point  # Its w, if it has one, is the one that gives g.
    g: Vector
    f: Vector
    noise: Vector  # How far rounding may have moved f,
    w_noise: float  # and w.

    @staticmethod
    def of(form: StandardForm, point: Point, g: Vector | None = None) -> Model:
        """A missing b or ε is the best one for this w. `g` is that of `values`, if known."""
        gram, coef, w, b = form.gram, point.coef, point.w, point.b
        g = values(form, coef, w) if g is None else g
        t = point.t if form.rhs.size == 2 else 0.0
        if b is None and form.intercept_scaling and coef is not None:
            b = form.intercept_scaling**2 * coef.sum()  # The multipliers fix it, as they fix w.
        b = guesses.intercept(form, t, g[form.rows]) if b is None else b
        t = guesses.tube(form, b, g[form.rows]) if t is None else t
        lengths = np.sqrt(gram.diagonal + form.intercept_scaling**2)
        size = lengths @ np.abs(coef) if w is None else np.linalg.norm(w)
        terms = lengths * size if w is None else abs(gram.features()) @ np.abs(w)
        if w is None and guesses.prefers_features(gram):
            w = gram.features().T @ coef
        return Model(form, replace(point, w=w, b=b, t=t), g, g + b, _NOISE * terms, _NOISE * size)

    @staticmethod
    def certified(certificate: Certificate, point: Point) -> Model:
        """From the values that a certificate holds, which may have had more bits."""
        pair, w = certificate.pair, certificate.pair.function.w
        shift = certificate.shift * pair.function.coef
        model = Model.of(pair.form, point, pair.g.mid - shift)
        if not certificate.bits:
            return model
        noise = _NOISE * np.sqrt(abs(pair.w_square.mid))
        return Model(
            pair.form, replace(model.point, w=w), model.g, pair.f.mid - shift, pair.f.radius, noise
        )

    @property
    def offsets(self) -> Vector:
        return (self.point.b + np.array([1.0, -1.0]) * self.point.t)[: self.form.rhs.size]

    @property
    def residuals(self) -> Vector:
        return self.form.targets - self.point.t - self.form.signs * self.f[self.form.rows]

    @property
    def norm(self) -> float:
        """‖w‖."""
        w, coef = self.point.w, self.point.coef
        return np.sqrt(np.abs(self.g @ coef if w is None else w @ w))

    def distance(self, other: Model, divisor: float, others: float) -> float:
        """Between the two w, each divided by its own number."""
        one, two = self.point, other.point
        if one.w is None and two.w is None:
            change = one.coef / divisor - two.coef / others
            return np.sqrt(np.abs((self.g / divisor - other.g / others) @ change))
        w, v = (
            self.form.gram.features().T @ it.coef if it.w is None else it.w for it in (one, two)
        )
        return np.float64(np.linalg.norm(w / divisor - v / others))

    def with_offsets(self, b: float, t: float) -> Model:
        point = replace(self.point, b=b, t=t)
        return replace(self, point=point, f=self.f + (b - self.point.b))

    def with_multipliers(self, a: Vector) -> Model:
        """The model of these multipliers. A free intercept follows, so as to stay near this one."""
        form, coef, own = self.form, self.form.coefficients(a), self.point
        if own.coef is None:
            g = values(form, coef, None)
        elif np.sqrt(form.gram.diagonal) @ np.abs(coef - own.coef) > self.w_noise:
            g = self.g + values(form, coef - own.coef, None)
        elif form.intercept_scaling:
            g = self.g
        else:  # The change is within the noise.
            return self
        b = own.b - np.median(g - self.g) if form.rhs.size else None
        return Model.of(form, replace(own, coef=coef, w=None, b=b), g)


def values(form: StandardForm, coef: Vector, w: Vector | None) -> Vector:
    """g at each row. A given matrix counts as it was given, without our shift."""
    gram = form.gram
    if w is None and guesses.prefers_features(gram):
        w = gram.features().T @ coef
    return Function(gram, coef, w).at().mid - (gram.shift * coef if w is None else 0.0)
