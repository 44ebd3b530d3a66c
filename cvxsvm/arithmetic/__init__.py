"""Arithmetic whose error is known: floats that carry a bound, and rationals."""
