"""The errors and notices that users see."""

import logging
from os import PathLike


class StreamtagError(ValueError):
    """Something the user can put right. The command line prints it as one line, with no traceback."""


def error_at(source: str | PathLike[str], line: int | None, problem: str) -> StreamtagError:
    """Return an error that names its place.

    >>> print(error_at("week1.conll", 7, "the label is missing"))
    week1.conll:7: the label is missing
    """
    return StreamtagError(f"{source}:{line}: {problem}" if line else f"{source}: {problem}")


def notify(message: str) -> None:
    """The command line prints notices on standard error. A program gets them from the "pipeline" logger."""
    logging.getLogger("pipeline").info(message)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise StreamtagError(problem)
