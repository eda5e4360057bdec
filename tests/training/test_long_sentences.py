"""Learning from text with no sentence breaks."""

from itertools import chain

import numpy as np
import pytest

from pipeline import make_tagger
from pipeline.corpus import Tokens, read_corpus
from pipeline.corpus.catalogue import SAMPLE
from pipeline.corpus.schemes import labels_of, spans_of
from pipeline.features import Words
from pipeline.model import LabelSet, Tagset
from pipeline.scoring import score
from pipeline.training import EncodedBatch
from pipeline.training.long_sentences import LONGEST_WHOLE, with_long_sentences_cut


@pytest.mark.parametrize("seed", range(5))
def test_pieces_keep_every_token_with_its_column_and_every_span_whole(seed):
    rng = np.random.default_rng(seed)
    lengths = [3, 700, 5, LONGEST_WHOLE, 400]
    sentences = [Tokens(map(str, range(n)), [[f"c{t}" for t in range(n)]]) for n in lengths]
    labellings = []
    for n in lengths:
        edges = np.unique(rng.integers(n + 1, size=n // 20 + 2)).tolist()
        labellings.append(labels_of([(a, b, "X") for a, b in zip(edges[::2], edges[1::2], strict=False)], n, "IOB2"))
    tagset, words = Tagset(LabelSet().extended(labellings), mark_ends=True), Words(sentences)
    gold = tagset.encode(labellings, words.starts, [None] * len(lengths))
    cut = with_long_sentences_cut(EncodedBatch(tagset, words, gold, 2, 3, rng, None))
    pieces, labels = cut.words.sentences, list(chain(*labellings))
    assert list(chain(*pieces)) == list(chain(*sentences))
    assert all(piece.columns == ([f"c{token}" for token in piece],) for piece in pieces)
    assert [len(piece) for piece in pieces if len(piece) >= LONGEST_WHOLE] == [LONGEST_WHOLE]
    assert not any(span.start < start < span.end for span in spans_of(labels) for start in cut.words.starts)
    assert (cut.words.starts[cut.n_new], cut.n_new + cut.n_rehearsed) == (703, len(pieces))


def f1(tagger, corpus):
    return score(corpus.labels[300:], tagger.predict_many(corpus.tokens[300:])).f1


def test_text_with_no_sentence_breaks_teaches_nearly_as_much():
    corpus, apart, joined = read_corpus(SAMPLE), make_tagger("crf"), make_tagger("crf")
    apart.learn_many(corpus.tokens[:300], corpus.labels[:300])
    joined.learn_one(list(chain(*corpus.tokens[:300])), list(chain(*corpus.labels[:300])))
    assert f1(joined, corpus) > f1(apart, corpus) - 0.08
