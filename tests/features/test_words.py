"""Hashed attributes against plain string handling."""

import unicodedata
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus.sentence import identity
from pipeline.features import ATTRIBUTES, KeyIndex, Templates, Words, sentence_keys
from pipeline.features.words import attribute_text
from pipeline.model.rows import Rows
from pipeline.model.table import Table

# Cases, digits, precomposed letters, marks of several classes, Sinhala's split vowels, Hangul and joiners.
LETTERS = "aAb1٢-éÉe\u0301\u0323ක\u0dd9\u0dca\u0dda\u0dcf\u0ddc\u200d한İ😀"
tokens = st.text(LETTERS, max_size=9)


@given(st.lists(tokens | st.text(max_size=4).filter(lambda text: "\0" not in text), min_size=2, max_size=6))
def test_hashes_are_equal_just_where_the_texts_are(words):
    encoded = Words([words])
    for name in ATTRIBUTES:
        pairs = zip(encoded.attribute(name), (attribute_text(word, name) for word in words), strict=True)
        for (first_hash, first), (second_hash, second) in combinations(pairs, 2):
            assert (first_hash == second_hash) == (first == second), name


@given(tokens)
def test_canonically_equal_spellings_share_every_attribute(word):
    words = Words([[word, unicodedata.normalize("NFC", word), unicodedata.normalize("NFD", word)]])
    assert (words.attributes[words.types] == words.attributes[1]).all()


def test_attributes_read_as_expected():
    names = ("word", "form", "shape", "suffix3", "infix1")
    assert [attribute_text("Colombo-07", name) for name in names] == ["colombo-07", "colombo-00", "Xx-d", "-00", "olom"]
    assert attribute_text("ශ්\u200dරී", "form") == "ශ්රී"
    assert attribute_text("ශ්\u200dරී", "shape") == "a"


def test_a_nul_inside_a_token_shifts_nothing():
    assert Words([["a\0b", "c"], ["c", "\0"]]).types.tolist() == [1, 2, 2, 3]


def test_context_stops_at_the_edge_of_a_sentence():
    keys = Templates(["word word@1"]).keys(Words([["a", "b"], ["a"], ["b", "a"], ["a", "b"]]))
    a_b, b_end, a_end, b_a, *rest = keys.of_tokens[:, 0].tolist()
    assert len({a_b, b_end, a_end, b_a}) == 4
    assert rest == [a_end, a_b, b_end]


@given(st.integers(0, 2**32), st.integers(1, 500))
def test_an_index_numbers_keys_as_a_dictionary_does(seed, size):
    rng = np.random.default_rng(seed)
    keys = rng.integers(2**64, size=size, dtype=np.uint64)
    index, expected = KeyIndex(), {}
    for batch in rng.choice(keys, (3, size)):
        assert index.add(batch).tolist() == [expected.setdefault(key, len(expected) + 1) for key in batch.tolist()]
    assert index.find(keys).tolist() == [expected.get(key, 0) for key in keys.tolist()]
    assert index.keys.tolist() == list(expected)


def test_summing_by_type_equals_summing_by_token():
    templates = Templates(["", "suffix2", "word@-1|word@-2", "shape@1 word@1", "word word@3"])
    keys, index = templates.keys(Words([["a", "Bc", "a"], ["dBc"], ["Bc", "a", "a", "e", "a"]])), KeyIndex()
    rows, table = keys.by_token(index.add), Table(24, 1)
    _, weights, usage = table.fetch(index.keys)
    weights[1:] = np.random.default_rng(0).normal(size=weights[1:].shape)
    table = table.updated(Rows(index.keys, weights, usage + 1))
    np.testing.assert_allclose(table.sums([keys], 24), weights[rows].sum(axis=1), atol=1e-5)
    assert rows[1, templates.names.index("word@-1")] == rows[2, templates.names.index("word@-2")]


@given(
    st.lists(
        st.lists(st.text("e\u00e9\u0301\u0323\u0ddc\u0dd9\u0dcf E", max_size=2), min_size=1, max_size=2),
        min_size=2,
        max_size=40,
    )
)
def test_sentences_share_a_key_exactly_if_they_share_an_identity(sentences):
    keys, identities = sentence_keys(sentences), list(map(identity, sentences))
    assert len(set(keys)) == len(set(identities)) == len(set(zip(keys, identities, strict=True)))
