"""Decorators and helpers that compile functions with Numba."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from numba import typeof

from namelink.jit.cache_key import compute_cache_key
from namelink.jit.numba_internals import KernelDispatcher, add_compile_listener, register_internal

log = logging.getLogger("namelink")


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    function.__qualname__ += f"_{compute_cache_key(function.__module__)}"
    return cast(Function, KernelDispatcher(function))


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call `function`. It gets no Python wrapper, so Python calls it uncompiled."""
    register_internal(function, refcounted=True)
    return function


def jit_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_internal`, without reference counting, which dominates a small function.

    `function` must neither allocate nor return an array.
    """
    register_internal(function, refcounted=False)
    return function


def can_precompile(function: Callable[..., Any]) -> bool:
    """Check whether a kernel is uncompiled and has a disk cache that a subprocess could fill."""
    dispatcher = cast(KernelDispatcher, function)
    return dispatcher.has_disk_cache and not dispatcher.is_compiled()


@dataclass(frozen=True)
class CompiledKernel:
    """A kernel's native entry point, which another kernel can call without recompiling it."""

    address: int
    signature: Any


def compile_kernel(function: Callable[..., Any], *arguments: Any) -> CompiledKernel:
    """Compile a kernel for the types of `arguments`, or load it from the cache."""
    argument_types = tuple(map(typeof, arguments))
    return CompiledKernel(*cast(KernelDispatcher, function).compile_to_address(argument_types))


def announce_compilation(has_disk_cache: bool = True) -> None:
    """Log why this run is slow, once per process."""
    _log_compile_notice(has_disk_cache)


@cache
def _log_compile_notice(has_disk_cache: bool) -> None:
    if has_disk_cache:
        log.info("Compiling for this machine. This takes about half a minute, only once.")
    else:
        log.warning(
            "Compiling for this machine. This takes about half a minute, on every run because no "
            "cache directory is writable. Set XDG_CACHE_HOME to one that is."
        )


add_compile_listener(lambda dispatcher: announce_compilation(dispatcher.has_disk_cache))
