"""Telling what a file is, and writing one so that it is either wholly replaced or left alone."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

from pipeline.errors import require

AnyPath = str | os.PathLike[str]
Kind = Literal["archive", "gzip", "store", "model", "other"]
HEADER_BYTES = 16


def kind_of_header(header: bytes) -> Kind:
    """Tell what a file is from its first bytes."""
    if header.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "archive"
    if header.startswith(b"\x1f\x8b"):
        return "gzip"
    if header.startswith(b"SQLite format 3"):
        return "store"
    if header[4:10] == b'\0\0\0\0{"':  # safetensors: a length of eight bytes, then JSON
        return "model"
    return "other"


def kind_of_file(path: AnyPath) -> Kind | None:
    """Return None if there is no regular file there. A pipe is left unread."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return kind_of_header(file.read(HEADER_BYTES))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def resolved(path: AnyPath) -> Path:
    """Follow symbolic links, to a file that need not exist."""
    with suppress(FileNotFoundError):
        Path(path).stat()  # names a loop of links as an OSError, which `resolve` does not
    return Path(path).resolve()


def require_replaceable(
    path: AnyPath, inputs: Iterable[AnyPath] = (), *, keep_existing: bool = False, is_model: bool = False
) -> None:
    """The one rule for output: it never replaces a model, a store, an input or a read-only file.

    Only output that `is_model` may replace a model. With `keep_existing`, nothing but an empty file is replaced.
    """
    if not Path(path).is_file():
        return
    status = Path(path).stat()
    is_writable = status.st_mode & 0o222 and os.access(path, os.W_OK)  # the administrator has access to anything
    advice = "so it is not replaced; give another name"
    require(is_writable, f"{path} is read-only, {advice}")
    if not status.st_size:
        return
    kind = kind_of_file(path)
    require(kind != "store", f"{path} is a store of labels, {advice}")
    require(kind != "model" or is_model, f"{path} is a model, {advice}")
    is_input = any(Path(each).exists() and Path(each).samefile(path) for each in inputs)
    require(not is_input, f"{path} is an input too, {advice}")
    require(not keep_existing, f"{path} exists; give another name, or --force to replace it")


@contextmanager
def replacing(path: AnyPath, mode: str = "w", *, private: bool = False, is_model: bool = False) -> Iterator[IO[Any]]:
    """Open a draft that durably takes the place of `path` if the block ends without an error.

    Text is UTF-8 with its line ends untouched. A `private` file is readable by its owner alone; any other
    keeps the permissions that it had. A symbolic link keeps pointing at the file.
    """
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device cannot be replaced
        with Path(path).open(mode, **text) as stream:
            yield stream
        return
    target = resolved(path)
    require_replaceable(path, is_model=is_model)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.draft")
    permissions = 0o600 if private else 0o666
    try:
        with open(draft, mode, opener=lambda name, flags: os.open(name, flags, permissions), **text) as stream:
            if not private and target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Make the folder's list of names durable. Windows cannot open a folder, and has no need to."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
