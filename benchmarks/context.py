"""Whether context from the rest of a document pays, on documents that were held out."""

import statistics
from collections.abc import Iterator
from itertools import chain, groupby

from benchmarks.harness import CORPORA, Row, split
from benchmarks.support.document_context import Documents, alone, pooled, second_pass
from benchmarks.support.trials import gain
from pipeline.corpus import Corpus, read_corpus
from pipeline.corpus.catalogue import fetch_corpus
from pipeline.corpus.splits import distinct

STRETCH = 30  # sentences that stand for a document, in a corpus that keeps their order but marks none


def documents_of(corpus: Corpus) -> Documents:
    if corpus[0].document is None:
        return [Corpus(corpus[start : start + STRETCH]) for start in range(0, len(corpus), STRETCH)]
    return [Corpus(own) for _, own in groupby(corpus, lambda sentence: sentence.document)]


def corpora() -> Iterator[tuple[str, Documents]]:
    for file in "FIN5.txt", "en_ewt-ud-dev.conllu":
        yield file, documents_of(read_corpus(CORPORA / "samples" / file))
    for name in "multiner-si", "multiner-ta", "multiner-en":
        yield name, documents_of(Corpus(distinct(fetch_corpus(name, mirrors=[CORPORA]))))
    yield "swahili-ner", documents_of(Corpus(split("swahili-ner").train[:3000]))


def folds(documents: Documents) -> Iterator[tuple[Documents, Documents]]:
    """Hold out the first, the middle and the last fifth in turn."""
    for fifth in 0, 2, 4:
        start, stop = (len(documents) * n // 5 for n in (fifth, fifth + 1))
        yield list(chain(documents[:start], documents[stop:])), documents[start:stop]


def scores() -> Iterator[Row]:
    for name, documents in corpora():
        points = {
            method: statistics.mean(method(*fold) for fold in folds(documents))
            for method in (alone, second_pass, pooled)
        }
        yield gain(f"{name}: a second pass", points[second_pass], points[alone], None)
        yield gain(f"{name}: pooled scores", points[pooled], points[alone], None)
