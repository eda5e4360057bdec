"""Sentences as the text of a file."""

import json
from collections.abc import Iterable
from typing import IO

from pipeline.corpus.sentence import UNKNOWN, Sentence


def _known(sentence: Sentence) -> list[str]:
    return [label or UNKNOWN for label in sentence.labels or [None] * len(sentence.tokens)]


def write_conll(sentences: Iterable[Sentence], out: IO[str]) -> None:
    for sentence in sentences:
        rows = zip(sentence.tokens, *getattr(sentence.tokens, "columns", ()), _known(sentence), strict=True)
        out.write("\n".join(map("\t".join, rows)) + "\n\n")


def write_conllu(sentences: Iterable[Sentence], out: IO[str]) -> None:
    for sentence in sentences:
        for i, (token, label) in enumerate(zip(sentence.tokens, _known(sentence), strict=True), 1):
            out.write(f"{i}\t{token}\t_\t{label}\t_\t_\t_\t_\t_\t_\n")
        out.write("\n")


def write_jsonl(sentences: Iterable[Sentence], out: IO[str]) -> None:
    for sentence in sentences:
        out.write(
            json.dumps({"tokens": sentence.tokens, "tags": _known(sentence)}, ensure_ascii=False) + "\n"
        )
