from hypothesis import given
from hypothesis import strategies as st

from pipeline.labelling.erased_texts import are_free, hashes_of
from pipeline.labelling.text_search import pattern_for, searchable

WORDS = st.text("aAb'\u0dc1\u200d", min_size=1, max_size=3).filter(searchable)


@given(st.lists(st.lists(WORDS, max_size=5), max_size=8), st.lists(st.lists(WORDS, min_size=1, max_size=2), max_size=3))
def test_hashes_find_the_sentences_that_unlearn_finds(sentences, names):
    texts = list(map(" ".join, names))
    lines = [searchable(" ".join(tokens)) for tokens in sentences]
    expected = [not any(pattern_for(text).search(line) for text in texts) for line in lines]
    assert are_free(sentences, set().union(*map(hashes_of, texts))).tolist() == expected


def test_a_stored_hash_keeps_its_meaning():
    multiplier = 0x9E3779B97F4A7C15
    assert hashes_of("Ab") == {(2, ((97 * multiplier + 98) * multiplier % 2**64) >> 32)}
