"""Numba support: compilation decorators, the kernel cache and primitives for kernels."""

from namelink.jit.arrays import Arrays, declare_array
from namelink.jit.kernels import jit_internal, jit_no_refcount, kernel

__all__ = ["Arrays", "declare_array", "jit_internal", "jit_no_refcount", "kernel"]
