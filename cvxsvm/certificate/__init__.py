"""The duality-gap checker, and the trusted base of the package.

A bound is right if the files in `TRUSTED` are, and if `problems` and `kernels` define the problem
that was meant. They keep no state between calls, and take nothing from a solver but its answer.
The files in `UNTRUSTED` are called from here too, but a fault in one can only make a bound wider,
or spoil a figure that is not called proved.
"""

from cvxsvm.certificate.certify import Certificate, certify

__all__ = ["Certificate", "certify"]

# In the order in which to read them. tests/test_imports.py holds both lists to the imports.
TRUSTED = (
    "problems/losses.py",
    "problems/standard_form.py",
    "certificate/gap.py",
    "certificate/certify.py",
    "certificate/feasibility.py",
    "certificate/evaluation.py",
    "certificate/model_error.py",
    "certificate/local_bound.py",
    "certificate/precise_evaluation.py",
    "certificate/kernel_bounds.py",
    "arithmetic/ball.py",
    "arithmetic/eigenvalues.py",
    "arithmetic/cholesky.py",
    "arithmetic/precise.py",
    "arithmetic/rational.py",
)
UNTRUSTED = ("certificate/guesses.py", "certificate/diagnostics.py")
