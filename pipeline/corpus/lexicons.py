"""Reading what a user knows in advance: lists of names, and the tags that a word may take."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.corpus.source import Source
from pipeline.errors import error_at, require


def read_entries(source: Path | Sequence[str]) -> list[str]:
    """Return a gazetteer's entries, from a list or from a file with one on each line."""
    lines = Source(str(source)).lines() if isinstance(source, Path) else source
    return [line.strip() for line in lines if line.strip()]


def read_allowed_tags(source: Path | Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Return the tags of each word, from a mapping or from a file whose lines are a word, a tab, and its tags."""
    if isinstance(source, Mapping):
        for word, tags in source.items():
            require(tags, f"allowed_tags needs a list of tags for {word!r}")
        return {word: list(tags) for word, tags in source.items()}
    allowed: dict[str, list[str]] = {}
    for number, line in enumerate(Source(str(source)).lines(), 1):
        word, _, rest = line.strip().partition("\t" if "\t" in line else " ")
        if word and not rest.split():
            raise error_at(source, number, "expected a word and then the tags that it may take")
        if word:
            allowed.setdefault(word.strip(), []).extend(rest.split())
    return allowed
