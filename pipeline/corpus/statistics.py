"""What is in a corpus, and what in it deserves a second look."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations
from typing import Any

from pipeline.corpus.schemes import split_label
from pipeline.corpus.sentence import Sentence, identity

MOST_EXAMPLES = 20

Finding = dict[str, Any]  # as `inspect --json` prints it


@dataclass
class Statistics:
    """Counts over one or more files. Memory grows with the distinct sentences, whose text is not kept."""

    sentences: int = 0
    tokens: int = 0
    longest: int = 0
    repeated: int = 0
    labels: Counter[str | None] = field(default_factory=Counter)
    conflicts: list[Finding] = field(default_factory=list)  # tokens whose label differs in a repeated sentence
    conflicting: set[bytes] = field(default_factory=set)
    _places: dict[str | None, str] = field(default_factory=dict)
    _firsts: dict[bytes, Sentence] = field(default_factory=dict)
    _identities: dict[str, Counter[bytes]] = field(default_factory=dict)

    def add(self, name: str, sentences: Iterable[Sentence]) -> tuple[int, int]:
        """Count a file's sentences, and return how many sentences and tokens it has."""
        identities = self._identities.setdefault(name, Counter())
        before = self.sentences, self.tokens
        for sentence in sentences:
            labels = sentence.labels or []
            self.sentences += 1
            self.tokens += len(labels)
            self.longest = max(self.longest, len(labels))
            self.labels.update(labels)
            if len(self.labels) > len(self._places):
                for i, label in enumerate(labels):
                    self._places.setdefault(label, sentence.place(i))
            key = _digest(sentence.tokens)
            identities[key] += 1
            if key in self._firsts:
                self.repeated += 1
                self._compare(key, sentence)
            else:
                self._firsts[key] = Sentence([], labels, sentence.source, sentence.line, sentence.lines)
        return self.sentences - before[0], self.tokens - before[1]

    def _compare(self, key: bytes, sentence: Sentence) -> None:
        first = self._firsts[key]
        if sentence.labels == first.labels or key in self.conflicting:
            return
        for i, (old, new) in enumerate(zip(first.labels or (), sentence.labels or (), strict=True)):
            if old and new and old != new:
                self.conflicting.add(key)
                if len(self.conflicts) < MOST_EXAMPLES:
                    earlier = {"token": sentence.tokens[i], "first_place": first.place(i), "first_label": old}
                    self.conflicts.append({**earlier, "place": sentence.place(i), "label": new})
                return

    def overlaps(self) -> Iterator[Finding]:
        """Yield how many sentences of each file also stand in each earlier one."""
        for (other, earlier), (file, later) in combinations(self._identities.items(), 2):
            if shared := sum(later[key] for key in earlier.keys() & later.keys()):
                yield {"file": file, "other": other, "sentences": shared}

    def typos(self, *, has_spans: bool) -> Iterator[Finding]:
        """Yield the rare tags, or span types, that are nearly the same as a common one."""
        counts: Counter[str] = Counter()
        places: dict[str, str] = {}
        for label, count in self.labels.items():
            if label and (name := split_label(label)[1] if has_spans else label):
                counts[name] += count
                places.setdefault(name, self._places[label])
        for name, count in counts.items():
            if meant := _likely_meant(name, counts):
                yield {"label": name, "times": count, "place": places[name], "resembles": meant}


def _digest(tokens: list[str]) -> bytes:
    return hashlib.blake2b(identity(tokens).encode(), digest_size=12).digest()


def _likely_meant(name: str, counts: Mapping[str, int]) -> str | None:
    """Return the commonest label of which this one could be a slip.

    Tag sets are full of near neighbours (NN, NNS), so only a label that is rare in itself is suspect,
    unless it differs in nothing but case.
    """
    count = counts[name]
    meant = [
        other
        for other, times in counts.items()
        if (times > count and other.casefold() == name.casefold())
        or (count <= 5 and times >= 5 * count and _is_slip(name.casefold(), other.casefold()))
    ]
    return max(meant, key=counts.__getitem__, default=None)


def _is_slip(typed: str, meant: str) -> bool:
    """Whether one character was added, dropped, changed or moved, or a name was cut short or spelt out.

    >>> _is_slip("lco", "loc"), _is_slip("person", "per"), _is_slip("org", "loc"), _is_slip(".", ",")
    (True, True, False, False)
    """
    short, long = sorted((typed, meant), key=len)
    if len(short) >= 3 and long.startswith(short):
        return True
    if len(long) < 2 or len(long) > len(short) + 1 or not short[0].isalnum():
        return False
    return sum(block.size for block in SequenceMatcher(None, typed, meant).get_matching_blocks()) >= len(long) - 1
