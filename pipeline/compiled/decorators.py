"""The kinds of compiled function.

None of them allocates: callers pass every buffer in. None checks bounds either, so callers validate first.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from pipeline.errors import notify

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_SHARED = ("compiled", "features", "lattice", "model", "training")  # packages whose code other kernels use


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, on first use, and keep the result on disk.

    numba notices edits to the function's own file alone. It names its cache after the function, so the
    name is given a checksum of all else that the compiled code depends on.
    """
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
    try:
        return numba.njit(**_OPTIONS, cache=True)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**_OPTIONS)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a routine so small that calling it would cost more than running it."""
    return numba.njit(**_OPTIONS, forceinline=True)(function)


def intrinsic(define: Callable[..., Any]) -> Any:
    """Define an operation in LLVM instructions. Kernels call it without the first argument, the typing context."""
    return numba.extending.intrinsic(define)


@cache
def _checksum(own_package: Path) -> int:
    packages = {own_package, *(Path(__file__).parents[1] / name for name in _SHARED)}
    sources = sorted(path for package in packages for path in package.glob("*.py"))
    return zlib.crc32(b"".join(map(Path.read_bytes, sources)), numba.config.BOUNDSCHECK or 0)  # type: ignore[attr-defined]


class _Announcer(event.Listener):
    """Says, once, why the first run is slow."""

    has_announced = False

    def on_start(self, started: Any) -> None:
        if not self.has_announced and started.data["dispatcher"].__module__.startswith("pipeline."):
            self.has_announced = True
            notify("Compiling for this machine; later runs start at once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
