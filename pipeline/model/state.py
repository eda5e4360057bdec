"""What a model file holds, by name. Kernels trust their input, so all that is read from a file is checked."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import TypeAdapter

State = dict[str, Any]  # each value is a numpy array, or something that JSON can hold


def array_in(state: State, name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """Return an array of finite numbers. None in the shape stands for any length."""
    array = state[name]
    is_array = isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == len(shape)
    if not is_array or any(wanted not in (None, found) for wanted, found in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} does not fit the options and labels")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array


def value_in(state: State, name: str, annotation: Any) -> Any:
    """Return a JSON value as the type given."""
    try:
        return _adapter(annotation).validate_python(state[name])
    except ValueError:
        raise ValueError(f"{name} has the wrong type") from None


_adapter: Any = cache(TypeAdapter)


def prefixed(prefix: str, state: State) -> State:
    return {prefix + name: value for name, value in state.items()}


def part_of(state: State, prefix: str) -> State:
    """Undo `prefixed`, leaving out all other entries."""
    return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
