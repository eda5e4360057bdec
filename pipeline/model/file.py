"""The model file: one safetensors file of arrays and JSON, with a format version and a checksum."""

import json
import os
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy

from pipeline import __version__
from pipeline.errors import error_at
from pipeline.files import AnyPath, kind_of_file, replacing
from pipeline.model.state import State

FORMAT_VERSION = 2
_ONLY_IN_WORKING_MODELS = "sentences"


def kind_of_model(path: AnyPath) -> Literal["working", "export", "damaged"] | None:
    """Tell from its header which kind of model a file is, if it is one."""
    if kind_of_file(path) != "model":
        return None
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names, metadata = file.keys(), file.metadata() or {}
    except safetensors.SafetensorError:
        return "damaged"
    if "streamtag" not in metadata:
        return None
    return "working" if _ONLY_IN_WORKING_MODELS in names else "export"


def write_state(path: AnyPath, state: State, when_ready: Callable[[], object] | None = None) -> None:
    """A working model is private, unless it replaces one whose owner chose otherwise. No export replaces one.

    `when_ready` is called once the new file is on disk, just before it takes the place of the old.
    """
    is_working = _ONLY_IN_WORKING_MODELS in state
    was_working = kind_of_model(path) == "working"
    if was_working and not is_working:
        raise error_at(path, None, "this is a working model, which an export would destroy; give another name")
    arrays = {name: np.asarray(value, order="C") for name, value in state.items() if isinstance(value, np.ndarray)}
    rest = json.dumps({name: value for name, value in state.items() if name not in arrays}, ensure_ascii=False)
    arrays["json"] = np.frombuffer(rest.encode("utf-8", "surrogatepass"), np.uint8)
    header = {"format_version": FORMAT_VERSION, "release": __version__, "crc32": _checksum(arrays)}
    content = safetensors.numpy.save(arrays, {"streamtag": json.dumps(header)})
    with replacing(path, "wb", private=is_working and not was_working, is_model=True) as file:
        file.write(content)
        if when_ready:
            file.flush()
            os.fsync(file.fileno())
            when_ready()


def read_state(path: AnyPath) -> tuple[State, int]:
    """Return what a file holds, and its format version."""
    Path(path).open("rb").close()  # the system's own errors name the file and the cause; safetensors' do not
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["streamtag"])
            version = header["format_version"]
            is_newer = version > FORMAT_VERSION
            arrays = {} if is_newer else {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, OSError):
        raise error_at(path, None, "not a Streamtag model, or one that is damaged or cut short") from None
    if is_newer:
        problem = f"this model has format version {version}, and Streamtag {__version__} reads up to {FORMAT_VERSION}"
        raise error_at(path, None, f"{problem}: upgrade Streamtag")
    if "json" not in arrays or header.get("crc32") != _checksum(arrays):
        raise error_at(path, None, "the model is damaged: its checksum does not match")
    return json.loads(arrays.pop("json").tobytes().decode("utf-8", "surrogatepass")) | arrays, version


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
