"""From paths to sentences."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pipeline.corpus.options import ReadOptions
from pipeline.corpus.schemes import labels_of, scheme_of, spans_of
from pipeline.corpus.sentence import Sentence, Tokens

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


class Corpus(list[Sentence]):
    """Labelled sentences, with the scheme they were written in and what had to be repaired."""

    def __init__(
        self, sentences: Iterable[Sentence] = (), scheme: str = "plain", repairs: Counter[str] | None = None
    ) -> None:
        super().__init__(sentences)
        self.scheme = scheme
        self.repairs = Counter(repairs)

    @property
    def tokens(self) -> list[list[str]]:
        return [sentence.tokens for sentence in self]

    @property
    def labels(self) -> list[list[Any]]:
        return [sentence.labels or [None] * len(sentence.tokens) for sentence in self]


def _read(paths: Paths, labelled: bool) -> Iterator[Sentence]:
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        rows: list[list[str]] = []
        for number, line in enumerate([*Path(path).read_text("utf-8-sig").split("\n"), ""], 1):
            if line.strip() and not line.startswith("-DOCSTART-"):
                rows.append(re.split("[ \t]+", line.strip(" \t")))
            elif rows:
                words, *rest = map(list, zip(*rows, strict=True))
                labels = [None if label == "_" else label for label in rest[-1]] if labelled else None
                first = number - len(rows)
                tokens = Tokens(words, rest[:-1]) if len(rest) > 1 else words
                yield Sentence(tokens, labels, str(path), first, range(first, number))
                rows = []


def read_corpus(paths: Paths, *, labelled: bool = True, **options: Any) -> Corpus:
    ReadOptions(**options)
    corpus = Corpus(_read(paths, labelled))
    corpus.scheme = scheme_of({label for labels in corpus.labels for label in labels if label})
    if labelled and corpus.scheme != "plain":
        for sentence, old in zip(corpus, corpus.labels, strict=True):
            new = labels_of(spans_of(old), len(old))
            sentence.labels = [was and now for was, now in zip(old, new, strict=True)]
    return corpus


def stream_corpus(paths: Paths, *, labelled: bool = True, **options: Any) -> Iterator[Sentence]:
    return iter(read_corpus(paths, labelled=labelled, **options))
