"""Compiling kernels, and sharing their work among threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from replication.core.errors import InputError

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise InputError("Our solvers use vector instructions, which only compiled code has. Unset NUMBA_DISABLE_JIT.")

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_FLOPS_PER_THREAD = 12e6  # Below this, waking a thread costs more than it saves.
MEMORY_COST = 60  # A number that comes from memory takes as long as this many operations.
FEW_NUMBERS = 36  # For so few, Python takes a fraction of a millisecond.
_limits: list[int] = []


def kernel(function: Callable[..., Any], from_python: bool = True) -> Any:
    """Compile on first use, and cache the machine code where there is a folder to write to."""
    options: dict[str, Any] = _OPTIONS | {"no_cfunc_wrapper": True, "no_cpython_wrapper": not from_python}
    compiled: Any = numba.njit(**options)(function)
    # Numba raises the first if it finds no such folder. The others come from one that has changed its private names.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        from replication.kernels.caching import KernelCache

        compiled._cache = KernelCache(function)  # This is what `cache=True` does with Numba's own cache.
    return compiled


# A kernel that only other kernels call compiles sooner, since it needs no code that converts Python's objects.
inner_kernel = partial(kernel, from_python=False)


@cache
def interpreted(compiled: Any) -> Callable[..., Any]:
    """A kernel as plain Python, for a few numbers that are not worth seconds of compiling. It must use no vectors."""
    function = compiled.py_func
    called = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    inner = {name: interpreted(each) for name, each in called.items() if hasattr(each, "py_func")}
    return FunctionType(function.__code__, function.__globals__ | inner)


def for_size(compiled: Any, numbers: int, few: int = FEW_NUMBERS) -> Callable[..., Any]:
    """The kernel for an input of so many numbers. The choice never depends on the cache, so results repeat."""
    return np.errstate(all="ignore")(interpreted(compiled)) if numbers <= few else compiled


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process id, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="replication")


def threads() -> int:
    """As many threads as BLAS may use, so that one setting governs both. Not every BLAS can be asked."""
    if counts := [library.num_threads for library in _blas().lib_controllers]:
        return min(counts)
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return _limits[-1] if _limits else int(given) if given.isdecimal() and int(given) else os.cpu_count() or 1


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Give BLAS and our kernels this many threads within the block."""
    _limits.append(count)
    try:
        with threadpool_limits(count):
            yield
    finally:
        _limits.pop()


def spread(work: Callable[..., None], count: int, flops: float, *arguments: Any) -> None:
    """Call `work(first, last, *arguments)` on ranges that cover 0…count. The ranges must be independent."""
    parts = min(count, int(flops / _FLOPS_PER_THREAD))
    parts = min(parts, threads()) if parts > 1 else 1
    others = [
        _pool(os.getpid()).submit(work, count * part // parts, count * (part + 1) // parts, *arguments)
        for part in range(1, parts)
    ]
    try:
        work(0, count // parts, *arguments)
    finally:  # Even after Ctrl-C, no thread may go on writing to the arrays once this call has ended.
        if others:
            wait(others)
    for other in others:
        other.result()
