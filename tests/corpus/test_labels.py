import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from pipeline.corpus import read_corpora, read_corpus, stream_corpus
from pipeline.corpus.schemes import spans_of
from pipeline.errors import StreamtagError


def conll(labels):
    return "".join(f"w{i}\t{label}\n" if label != "|" else "\n" for i, label in enumerate(labels.split()))


@pytest.mark.parametrize(
    ("written", "meant", "scheme"),
    [
        ("B-X B-X I-X O", "B-X B-X I-X O", "IOB2"),
        ("I-X B-X I-X", "B-X B-X I-X", "IOB1"),
        ("S-X B-X E-X O", "B-X B-X I-X O", "BIOES"),
        ("U-X B-X I-X L-X", "B-X B-X I-X I-X", "BILOU"),
        ("B-work-of-art I-work-of-art", "B-work-of-art I-work-of-art", "IOB2"),
        ("B I O", "B I O", "IOB2"),
        ("PER PER O", "B-PER I-PER O", "no prefixes"),
        ("drug drug dose O O O", "B-drug I-drug B-dose O O O", "no prefixes"),
        ("b-PER I_PER o LOC-B 0", "B-PER I-PER O B-LOC O", "IOB2"),
        ("Other LOC Other", "O B-LOC O", "no prefixes"),
        ("B-X M-X E-X S-X W-X", "B-X I-X I-X B-X B-X", "BIOES"),
        ("- U-X - L-X O", "None B-X None I-X O", "BILOU"),
        ("O -100 B-X", "O None B-X", "IOB2"),
        ("O O", "O O", "IOB2"),
        ("_ I-X O _", "None I-X O None", "IOB2"),
    ],
)
def test_span_schemes_become_iob2(save, written, meant, scheme):
    corpus = read_corpus(save(conll(written)))
    assert (" ".join(map(str, corpus.labels[0])), corpus.scheme) == (meant, scheme)


@pytest.mark.parametrize(
    "tags",
    [
        "NOUN NOUN VERB",
        "BEZ IN I-ADJ B NOUN",
        "I-ADJ I-ADJ NOUN B-X",
        "O V D N O V P N ,",
        "O V O",
        "pron verb O noun noun verb noun",
        "N_NN I_X V_VM S",
        "NNN ? VP ?",
        "E S L",
        "NOUN - VERB M-X",
    ],
)
def test_plain_tags_stay_plain(save, tags):
    corpus = read_corpus(save(conll(tags)))
    assert (corpus.labels, corpus.scheme) == ([tags.split()], "plain")


def test_the_kind_can_be_stated(read):
    assert read(conll("I-X I-X"), label_kind="plain") == ["w0/I-X w1/I-X"]
    assert read(conll("NOUN NOUN VERB"), label_kind="spans") == ["w0/B-NOUN w1/I-NOUN w2/B-VERB"]


@given(st.lists(st.sampled_from(["O", "B-X", "I-X", "E-X", "S-X", "B-Y", "I-Y"]), min_size=1, max_size=9))
def test_spans_are_those_of_seqeval(tmp_path_factory, labels):
    path = tmp_path_factory.mktemp("labels") / "a.conll"
    path.write_text(conll(" ".join(labels)))
    spans = spans_of(read_corpus(path).labels[0])
    assert [(type, start, end - 1) for start, end, type in spans] == get_entities(labels)


def test_repairs_are_counted(save):
    corpus = read_corpus(save(conll("B-X O I-X I-X I-Y | I-X b-X")))
    assert corpus.labels == [["B-X", "O", "B-X", "I-X", "B-Y"], ["B-X", "B-X"]]
    assert sorted(corpus.repairs.values()) == [1, 3]
    assert read_corpus(save(conll("B-X I-X O S-X B-X"))).repairs.total() == 2


@pytest.mark.parametrize("stray", ["BPER", "PER", "B", "B-", "OO"])
def test_one_stray_label_does_not_make_spans_plain(refusal, stray):
    assert refusal(conll(f"O B-PER I-PER | O {stray} O")).startswith(f"data.txt:6: the label '{stray}'")


def test_every_stray_label_is_named(refusal):
    assert "'BPER' is neither O nor like B-PER, as the others are, nor is 'M-X' (line 5)" in refusal(
        conll("O B-X BPER O M-X")
    )


def test_a_dash_that_may_mean_outside_is_not_taken_as_unknown(refusal):
    assert "the label '-' is neither O" in refusal(conll("- B-PER I-PER - -"))


def test_another_name_for_outside_does_not_make_spans_plain(refusal):
    assert "the label 'N' is neither O" in refusal(conll("N N N B-PER I-PER N"))


def test_the_last_line_can_decide(save):
    path = save(conll("I-ADJ I-ADJ | " * 3 + "NOUN VERB | " * 20_000))
    assert next(stream_corpus(path)).labels == ["I-ADJ", "I-ADJ"]


def test_files_are_decided_together(save):
    rare, common = save(conll("drug drug"), "a"), save(conll("O O O drug O"), "b")
    assert read_corpus(rare).labels == [["drug", "drug"]]
    assert read_corpora([rare, common])[0].labels == [["B-drug", "I-drug"]]
    bioes = save(conll("O S-drug"), "c")
    assert read_corpus([rare, bioes]).labels == [["B-drug", "I-drug"], ["O", "B-drug"]]
    odd, pos = save(conll("I-ADJ I-ADJ"), "d"), save(conll("NOUN I-ADJ VERB"), "e")
    assert read_corpus([odd, pos]).labels[0] == ["I-ADJ", "I-ADJ"]
    with pytest.raises(StreamtagError, match=r"e: it has plain tags such as 'NOUN', but .*c has span labels"):
        read_corpus([bioes, pos])


def test_canonically_equal_labels_are_one_label(read):
    assert read("a\tB-caf\xe9\nb\tI-cafe\u0301\n") == ["a/B-caf\xe9 b/I-caf\xe9"]
