"""Randomised SVD by subspace iteration (Halko, Martinsson and Tropp 2011)."""

import numpy as np
from scipy import sparse

from namelink.jit.types import Matrix

_OVERSAMPLING = 16
# The smallest ratio of fourth powers of singular values that each dtype can resolve.
_MIN_EIGENVALUE_RATIO = {"float32": 1e-6, "float64": 1e-14}


def compute_right_singular_vectors(
    matrix: sparse.csr_array, rank: int, iteration_count: int
) -> Matrix:
    """Return the leading `rank + 16` vectors as columns, by ascending singular value.

    A column whose singular value is too small to resolve is zero.
    """
    transposed_matrix = matrix.T.tocsr()
    basis_shape = matrix.shape[1], rank + _OVERSAMPLING
    basis: Matrix = np.random.default_rng(0).standard_normal(basis_shape, matrix.dtype)
    for _ in range(iteration_count):
        basis = transposed_matrix @ (matrix @ basis)
        # Orthonormalising by the small Gram matrix is much cheaper than a tall QR.
        eigenvalues, eigenvectors = np.linalg.eigh((basis.T @ basis).astype(np.float64))
        min_eigenvalue = eigenvalues[-1] * _MIN_EIGENVALUE_RATIO[matrix.dtype.name] + 1e-12
        eigenvalues = np.where(eigenvalues > min_eigenvalue, eigenvalues, np.inf)
        basis = basis @ (eigenvectors / np.sqrt(eigenvalues)).astype(matrix.dtype)
    return basis
