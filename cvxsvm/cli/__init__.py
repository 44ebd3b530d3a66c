"""The command line. It reads files, calls the library and prints; it holds no mathematics."""

from cvxsvm.cli.run import main

__all__ = ["main"]
