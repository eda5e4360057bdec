"""Opening a model file, and keeping other writers out of it."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.errors import StreamtagError, error_at, notify
from pipeline.files import AnyPath, resolved
from pipeline.learners.registry import tagger_class
from pipeline.learners.tagger import Tagger
from pipeline.learners.version1 import migrate
from pipeline.model.file import read_state


def load(path: AnyPath) -> Tagger:
    """Open a saved or exported model. The file holds only arrays and JSON, so loading it runs no code."""
    try:
        state, version = read_state(path)
        if version == 1:
            state = migrate(state)
        return tagger_class(state["learner"]).from_state(state)
    except StreamtagError as error:
        raise error_at(path, None, str(error).removeprefix(f"{path}: ")) from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise error_at(path, None, f"the model is damaged ({type(error).__name__}: {error})") from None


@contextmanager
def locked(path: AnyPath) -> Iterator[None]:
    """Keep other writers of a model waiting. Hold it from `load` to `save`; readers need none.

    The operating system holds the lock, so it ends with its process, however that ends.
    """
    from filelock import FileLock, Timeout

    model = resolved(path)
    model.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(model.with_name(f".{model.name}.lock"))
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        notify("Waiting for another update of this model to finish.")
        held = lock.acquire()
    with held:
        for draft in model.parent.glob(f".{glob.escape(model.name)}.{'?' * 8}.draft"):  # left by a kill
            draft.unlink(missing_ok=True)
        yield
