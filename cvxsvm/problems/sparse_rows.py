"""The type of a sparse `problem.X`, which solvers under test are handed."""

import scipy.sparse as sp


class SparseRows(sp.csr_array, sp.spmatrix):
    """A `csr_array` in all that it does. LIBSVM's and LIBLINEAR's bindings take only a
    `csr_matrix`, and use nothing in which the two differ, so it passes for one."""


sp.csr_matrix.register(SparseRows)
