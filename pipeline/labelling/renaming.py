"""Renaming, merging and dropping types of span, or plain tags."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pipeline.corpus import Sentence
from pipeline.corpus.schemes import SPAN_LABEL, join_label, split_label
from pipeline.corpus.sentence import UNKNOWN, quote
from pipeline.errors import require


def parse_renames(pairs: Iterable[str]) -> dict[str, str]:
    """A tag such as NOUN|Case=Gen holds an equals sign itself, so two of them may stand between the names.

    >>> parse_renames(["GPE=LOC", "N|Case=Gen==N"])
    {'GPE': 'LOC', 'N|Case=Gen': 'N'}
    """
    renames: dict[str, str] = {}
    for pair in pairs:
        names = pair.split("==" if "==" in pair else "=")
        require(len(names) == 2, f"expected OLD=NEW, or OLD==NEW if a name holds =, not {quote(pair)}")
        old, new = (name.strip() for name in names)
        require(renames.setdefault(old, new) == new, f"{old} is given two new names")
    return renames


class Renaming:
    """All names change at once, so A=B with B=A swaps them. A type that becomes O is dropped."""

    def __init__(self, renames: Mapping[str, str], *, are_spans: bool) -> None:
        self.are_spans = are_spans
        is_text = all(isinstance(name, str) for pair in renames.items() for name in pair)
        require(is_text, 'names must be text, and "O" drops a type')
        self.renames = {_composed(old): _composed(new) for old, new in renames.items()}
        for new in self.renames.values():
            require(new.split() == [new] and new != UNKNOWN, f"{quote(new)} cannot be the name of a label")
            require(not (are_spans and SPAN_LABEL.fullmatch(new)), f"name the type alone: {new[2:]}, not {new}")

    def require_known(self, labels: Iterable[str | None]) -> None:
        """Refuse an old name that none of these labels has, since it is most likely mistyped."""
        known = list(dict.fromkeys(filter(None, map(self._name_of, labels))))
        kind = "type" if self.are_spans else "tag"
        for old, new in self.renames.items():
            problem = f"there is no {kind} {quote(old)}; there are {', '.join(known[:50]) or 'none'}"
            require(old in known or old == new, problem)

    def old_names_in(self, labels: Iterable[str | None]) -> list[str]:
        return sorted(self.renames.keys() & set(map(self._name_of, set(labels))))

    def label(self, label: str) -> str:
        new = self.renames.get(self._name_of(label))
        if new is None:
            return label
        return join_label(split_label(label)[0], new) if self.are_spans and new != "O" else new

    def labels(self, labels: Sequence[str | None]) -> list[str | None]:
        return [None if label is None else self.label(label) for label in labels]

    def marks(self, marks: Collection[str]) -> list[str]:
        return sorted({self.renames.get(type, type) for type in marks} - {"O"})

    def rules(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of a tagger's options that name labels, renamed. A pair with a dropped type goes."""
        allowed = {word: list(map(self.label, tags)) for word, tags in (options["allowed_tags"] or {}).items()}
        kept = [pair for pair in options["forbidden_pairs"] or () if self.labels(pair).count("O") == pair.count("O")]
        return {"allowed_tags": allowed or None, "forbidden_pairs": list(map(self.labels, kept)) or None}

    def apply_to_all(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Whether every old name occurs is known only at the end."""
        found: set[str | None] = set()
        for sentence in sentences:
            found.update(sentence.labels or ())
            sentence.labels = self.labels(sentence.labels or ())
            yield sentence
        self.require_known(sorted(filter(None, found)))

    def _name_of(self, label: str | None) -> str:
        return split_label(label or "")[1] if self.are_spans else label or ""


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
