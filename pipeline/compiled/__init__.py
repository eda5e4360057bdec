"""How our numba kernels are compiled, and the vector arithmetic that they share."""

from pipeline.compiled.decorators import inline, kernel, routine

__all__ = ["inline", "kernel", "routine"]
