"""Sentences, label schemes, and the files that hold them."""

from pipeline.corpus.options import ReadOptions
from pipeline.corpus.reader import Corpus, read_corpora, read_corpus, stream_batches, stream_corpus
from pipeline.corpus.sentence import Sentence, Span, Tokens

__all__ = [
    "Corpus",
    "ReadOptions",
    "Sentence",
    "Span",
    "Tokens",
    "read_corpora",
    "read_corpus",
    "stream_batches",
    "stream_corpus",
]
