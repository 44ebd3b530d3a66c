"""cvxsvm: the SVM solver that other SVM solvers are tested against."""

import lazy_loader

__version__ = "0.3.0"

# The public names are listed in __init__.pyi. Each loads on first use, since CVXPY alone takes
# most of a second to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("estimators")  # It needs an extra, which `import *` must not.
