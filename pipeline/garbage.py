"""Keeping Python's garbage collector out of bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 1_000_000


@contextmanager
def rare_collections() -> Iterator[None]:
    """Lists of tokens or labels hold no cycles, yet making many would set the collector searching them all."""
    thresholds = gc.get_threshold()
    if thresholds[0] == _RARELY:  # an outer call, or another thread, will put them back
        yield
        return
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
