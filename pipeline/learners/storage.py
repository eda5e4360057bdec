"""The model file: one safetensors file of arrays and JSON, with a format version and a checksum."""

import glob
import json
import logging
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pipeline import __version__
from pipeline.errors import error_at
from pipeline.files import replacing

FORMAT_VERSION = 1
State = dict[str, Any]  # each value is a numpy array, or something that JSON can hold
AnyPath = str | os.PathLike[str]


def write_state(path: AnyPath, state: State) -> None:
    """A working model is private, unless it replaces one whose owner chose otherwise. No export replaces one."""
    is_working, was_working = "sentences" in state, _is_working_model(path)
    if was_working and not is_working:
        raise error_at(path, None, "this is a working model, which an export would destroy; give another name")
    arrays = {name: np.asarray(value, order="C") for name, value in state.items() if isinstance(value, np.ndarray)}
    rest = json.dumps({name: value for name, value in state.items() if name not in arrays}, ensure_ascii=False)
    arrays["json"] = np.frombuffer(rest.encode("utf-8", "surrogatepass"), np.uint8)
    header = {"format_version": FORMAT_VERSION, "release": __version__, "crc32": _checksum(arrays)}
    content = safetensors.numpy.save(arrays, {"streamtag": json.dumps(header)})
    with replacing(path, "wb", private=is_working and not was_working) as file:
        file.write(content)


def read_state(path: AnyPath) -> State:
    Path(path).open("rb").close()  # the system's own errors name the file and the cause; safetensors' do not
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["streamtag"])
            is_newer = header["format_version"] > FORMAT_VERSION
            arrays = {} if is_newer else {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, OSError):
        raise error_at(path, None, "not a Streamtag model, or one that is damaged or cut short") from None
    if is_newer:
        problem = f"this model has format version {header['format_version']}, and Streamtag {__version__}"
        raise error_at(path, None, f"{problem} reads up to {FORMAT_VERSION}: upgrade Streamtag")
    if "json" not in arrays or header.get("crc32") != _checksum(arrays):
        raise error_at(path, None, "the model is damaged: its checksum does not match")
    return json.loads(arrays.pop("json").tobytes().decode("utf-8", "surrogatepass")) | arrays


@contextmanager
def locked(path: AnyPath) -> Iterator[None]:
    """Keep other writers of a model waiting. Hold it from `load` to `save`; readers need none.

    The operating system holds the lock, so it ends with its process, however that ends.
    """
    from filelock import FileLock, Timeout

    model = Path(path).resolve()
    model.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(model.with_name(f".{model.name}.lock"))
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        logging.getLogger("pipeline").info("Waiting for another update of this model to finish.")
        held = lock.acquire()
    with held:
        for draft in model.parent.glob(f".{glob.escape(model.name)}.{'?' * 8}.draft"):  # left by a kill
            draft.unlink(missing_ok=True)
        yield


def _is_working_model(path: AnyPath) -> bool:
    with suppress(safetensors.SafetensorError, OSError):
        if Path(path).is_file():
            with safetensors.safe_open(path, "numpy") as file:
                return "sentences" in file.keys()  # noqa: SIM118
    return False


def _checksum(arrays: Mapping[str, np.ndarray]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return checksum
