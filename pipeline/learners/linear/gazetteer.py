"""Finding the phrases of a list in sentences."""

from collections.abc import Sequence

from pipeline.corpus.text import tokenise
from pipeline.features import Words
from pipeline.model.labels import by_sentence


class Gazetteer:
    """Marks where the entries of a list occur, whatever their case, longest first."""

    def __init__(self, entries: Sequence[str]) -> None:
        phrases = [tokens for entry in entries for tokens in (entry.split(), tokenise(entry)[0]) if tokens]
        self._phrases: set[tuple[int, ...]] = set()
        self._openings: set[tuple[int, ...]] = set()
        for phrase in _keys(Words(phrases)) if phrases else ():
            self._phrases.add(phrase)
            self._openings.update(phrase[:n] for n in range(1, len(phrase) + 1))

    def marks(self, words: Words) -> list[list[str]]:
        """Return B, I or O for each token of each sentence."""
        return list(map(self._mark, _keys(words)))

    def _mark(self, keys: tuple[int, ...]) -> list[str]:
        marks: list[str] = []
        while (start := len(marks)) < len(keys):
            longest, stop = 0, start + 1
            while stop <= len(keys) and keys[start:stop] in self._openings:
                longest = stop - start if keys[start:stop] in self._phrases else longest
                stop += 1
            marks += ["B", *"I" * (longest - 1)] if longest else ["O"]
        return marks


def _keys(words: Words) -> list[tuple[int, ...]]:
    return by_sentence(tuple(words.attribute("word").tolist()), words.starts)
