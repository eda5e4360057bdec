"""The kinds of compiled function.

None of them allocates: callers pass every buffer in, which spares reference counting in inner loops.
None checks bounds either, so callers validate first.
"""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INNER: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # raised where neither the package nor the user's cache is writable
        dispatcher._cache = _Cache(function)
    return dispatcher


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(**_INNER)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a routine so small that calling it would cost more than running it."""
    return numba.njit(**_INNER, forceinline=True)(function)


def intrinsic(define: Callable[..., Any]) -> Any:
    """Define an operation in LLVM instructions. Kernels call it without the first argument, the typing context."""
    return numba.extending.intrinsic(define)


class _Cache(FunctionCache):
    """numba's cache, which by itself goes stale when a routine in another file is edited."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        edited = sorted(Path(file).stat().st_mtime for file in _source_files(self._py_func))
        return (*super()._index_key(signature, codegen), tuple(edited), os.environ.get("NUMBA_BOUNDSCHECK"))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The inherited method first imports all that compiling needs, which takes longer than tagging does.
        compiled = None
        with suppress(OSError):
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run its head start, nothing more
            super().save_overload(signature, compiled)


@cache
def _source_files(function: Any) -> frozenset[str]:
    """Return the files of a function and of all the compiled functions beneath it."""
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    callees = (getattr(value, "py_func", None) or getattr(value, "_defn", None) for value in named)
    return frozenset([function.__code__.co_filename]).union(*(_source_files(f) for f in callees if f))


@cache
def _announce_compiling() -> None:
    logging.getLogger("pipeline").info("Compiling for this machine; later runs start at once.")
