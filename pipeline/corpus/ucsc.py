"""The UCSC Sinhala Tagged Corpus, whose files need more cleaning than a general reader may do."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.corpus.documents import numbered
from pipeline.corpus.reader import Corpus
from pipeline.corpus.sentence import Sentence
from pipeline.corpus.source import Source

# "?" is the corpus's tag for words that fit no class. Any tag not listed is a slip of the keyboard.
_WORD_TAGS = "CC DET FRW JJ JVB NNF NNM NNN NNPA NNPI NVB POST PRP QFNUM RB RP VFM VNF VNN VP"
TAGS = frozenset([*_WORD_TAGS.split(), *"?.,:!()\"'“”‘’"])

_MARKUP = re.compile(r"<HEADER>.*?</HEADER>|</?[A-Z]+>", re.DOTALL)
_GLUED_STOP = re.compile(r"(_[A-Z]+)(\._\.)")


def read_ucsc(paths: Sequence[Path]) -> Corpus:
    corpus = Corpus()
    for path in paths:
        for article, line, items in _runs(path):
            words, _, tags = zip(*(item.rpartition("_") for item in items), strict=True)
            if all(word and "_" not in word for word in words) and TAGS.issuperset(tags):
                corpus.append(Sentence(list(words), list(tags), str(path), line, document=numbered(article)))
            else:
                corpus.repairs["sentences with a malformed token or a mistyped tag, set aside"] += 1
    return corpus


def _runs(path: Path) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each sentence's article, its line and its word_TAG items."""
    text = "".join(Source(str(path)).blocks())
    openings = [number for number, line in enumerate(text.split("\n"), 1) if "<ART>" in line]
    text = _MARKUP.sub(lambda markup: " " + "\n" * markup[0].count("\n"), text)
    for number, line in enumerate(_GLUED_STOP.sub(r"\1 \2", text).split("\n"), 1):
        article = bisect_right(openings, number)
        run = []
        for item in line.split():
            run.append(item)
            if item.endswith("_.") or item in ("?_?", "!_!"):
                yield article, number, run
                run = []
        if run:
            yield article, number, run
