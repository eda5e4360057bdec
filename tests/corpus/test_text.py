import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus import read_corpus
from pipeline.corpus.text import LONGEST_SENTENCE, split_chunks, split_text
from pipeline.errors import StreamtagError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ශ්‍රී ලංකාවේ ප්‍රධාන නගරය කොළඹ ය. ඔහු ආවේය.", "ශ්‍රී ලංකාවේ ප්‍රධාන නගරය කොළඹ ය . | ඔහු ආවේය ."),
        ("ඩී. එස්. සේනානායක ආවේය. ඩී.එස්. ගියේය.", "ඩී. එස්. සේනානායක ආවේය . | ඩී.එස්. ගියේය ."),
        ("ஸ்ரீ லங்கா க்‌ஷ நாடு. அவர் வந்தார்!", "ஸ்ரீ லங்கா க்‌ஷ நாடு . | அவர் வந்தார் !"),
        ("वह आया। फिर गया।", "वह आया । | फिर गया ।"),
        (
            "Dr. J. Silva paid Rs. 1,250.50 at 10:30, e.g. Today.",
            "Dr. J. Silva paid Rs. 1,250.50 at 10:30 , e.g. Today .",
        ),
        ('He said "Go." She didn\'t (etc. and so on)...', 'He said " Go . " | She didn\'t ( etc . and so on ) ...'),
        ("Why?! no idea", "Why ? ! | no idea"),
        ("See https://example.org/a?b=1, or me@example.org.", "See https://example.org/a?b=1 , or me@example.org ."),
        ("ok👍🏽👨‍👩‍👧 cafe\u0301", "ok 👍🏽 👨‍👩‍👧 cafe\u0301"),
        ("1. First\r\nsecond\rthird\n\n", "1 . First | second | third"),
        ("北京。上海", "北 京 。 | 上 海"),
        (" \n\u200b\xa0", ""),
    ],
)
def test_splitting(text, expected):
    assert " | ".join(" ".join(sentence.tokens) for sentence in split_text(text)) == expected


PIECES = st.sampled_from([*'aAක්‍ .?"3,。😀\u0301\u0600\t', "\r\n", "\n", "Dr", "www."])


@given(st.lists(st.lists(PIECES, max_size=8).map("".join), max_size=8))
def test_offsets_hold_and_chunks_make_no_difference(chunks):
    text = "".join(chunks)
    sentences = [sentence for batch in split_chunks(chunks, "text") for sentence in batch]
    assert sentences == list(split_text(text))
    for sentence in sentences:
        assert [text[start:end] for start, end in sentence.offsets] == sentence.tokens
        assert text.startswith(sentence.text, sentence.start)
        assert sentence.line == text.count("\n", 0, sentence.start) + 1
    assert "".join(token for sentence in sentences for token in sentence.tokens) == "".join(text.split())


def test_one_endless_line_streams():
    text = "ලංකා 3.5 Dr. " * 5000 + "Go on. " * 3000 + " " * 30_000 + "end"
    batches = list(split_chunks((text[i : i + 7001] for i in range(0, len(text), 7001)), "text"))
    assert max(sum(len(sentence.tokens) for sentence in batch) for batch in batches) < 7001
    sentences = [sentence for batch in batches for sentence in batch]
    assert sentences == [sentence for batch in split_chunks([text], "text") for sentence in batch]
    assert len(sentences[0].tokens) == LONGEST_SENTENCE


def test_a_finished_line_is_handed_on_at_once():
    assert next(split_chunks(iter(["Go on\nand"]), "text"))[0].tokens == ["Go", "on"]


def test_an_endless_word_is_refused():
    with pytest.raises(StreamtagError, match="text:1: the token"):
        list(split_chunks(iter(lambda: "x" * 1000, None), "text"))


def test_offsets_count_the_file_as_it_is(save):
    corpus = read_corpus(save("\ufeffWe go now\r\n😀 to Kandy\r\n"), labelled=False)
    assert corpus[1].offsets == [(11, 12), (13, 15), (16, 21)]
