"""A model cuts text as its corpus was cut. The small corpora here are model-written; | marks a break with no space."""

import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import StreamtagError, TrainingBatch, make_tagger, read_corpus
from pipeline.corpus import Span
from pipeline.corpus.offsets import label_characters
from pipeline.corpus.text import LONGEST_SENTENCE, for_learning, split_chunks, split_text
from pipeline.labelling.from_text import score_from_text
from pipeline.learners.breaks import Splitter

THAI = ["ฉัน|กิน|ข้าว", "เขา|กิน|ปลา", "ฉัน|ไป|โรงเรียน", "แม่|ไป|ตลาด", "เขา|ชอบ|แมว", "แม่|ชอบ|ข้าว|มาก"]
KHMER = ["ខ្ញុំ|ទៅ|ផ្សារ|។", "គាត់|ទៅ|សាលា|។", "ខ្ញុំ|ញ៉ាំ|បាយ|។", "គាត់|ញ៉ាំ|ត្រី|។"]
BURMESE = ["သူ|ကျောင်း|သွား|သည်|။", "ကျွန်တော်|ဈေး|သွား|သည်|။", "သူ|ထမင်း|စား|သည်|။", "ကျွန်တော်|ငါး|စား|သည်|။"]
CHINESE = ["我们|喜欢|北京|。", "他们|喜欢|上海|。", "我们|在|2004|年|去|上海|。", "老师|去|北京|。"]


def batch_of(lines, *, spacing):
    sentences = [re.split("[ |]", line) for line in lines]
    spacings = ["".join(re.findall("[ |]", line)).replace("|", "+") for line in lines]
    return TrainingBatch(sentences, [["X"] * len(own) for own in sentences], spacings=spacings if spacing else None)


def taught(lines, *, spacing=False):
    tagger = make_tagger("unigram")
    tagger.update(batch_of(lines, spacing=spacing))
    return tagger


def cut(tagger, text):
    return [" ".join(sentence.tokens) for sentence in tagger.split_text(text)]


CONVENTIONS = {
    "titles": (
        ["Minisita Maj. Gen. Kahinda yagambye|.", "Yagambye Maj. Okello|."],
        "Minisita Maj. Gen. Otafiire yagambye. Maj. Ssali azze.",
        ["Minisita Maj. Gen. Otafiire yagambye .", "Maj. Ssali azze ."],
    ),
    "a listed title, cut": (
        ["Dr|. Silva came|.", "We saw Dr|. Perera|.", "Ask Dr|. Fonseka|."],
        "Dr. Bandara left. We came.",
        ["Dr . Bandara left .", "We came ."],
    ),
    "English clitics": (
        ["I do|n't know|.", "She is|n't here|.", "John|'s dog|.", "It|'s late|.", "Mary|'s cat|.", "He|'s out|."],
        "Nimal's friend shouldn’t go.",
        ["Nimal 's friend should n’t go ."],
    ),
    "French clitics": (
        ["le maire d'|Abidjan", "un verre d'|eau", "près d'|ici", "dans l'|eau", "aujourd'hui il pleut"],
        "aujourd'hui le roi d'Espagne",
        ["aujourd'hui le roi d' Espagne"],
    ),
    "hyphens kept": (
        ["a well-known man", "the north-east wind", "a long-term plan", "two half-days", "an ice-cream van"],
        "a far-off place - at last",
        ["a far-off place - at last"],
    ),
    "Hebrew acronyms": (
        ['דובר צה"ל אמר', 'הוא טס לחו"ל היום', 'מנכ"ל החברה', 'נשיא ארה"ב הגיע', 'הוא אמר "|שלום|" לכולם'],
        'הרמטכ"ל אמר "כן" היום',
        ['הרמטכ"ל אמר " כן " היום'],
    ),
    "two Ethiopic word spaces as a full stop": (
        [f"{word} {verb}|፡፡" for word in ("አበበ", "ልጁ", "እሱ") for verb in ("መጣ", "ሄደ", "በላ")],
        "ከበደ፡ትናንት፡መጣ፡፡ ልጁ፡ሄደ፡፡",
        ["ከበደ ትናንት መጣ ፡፡", "ልጁ ሄደ ፡፡"],
    ),
    "Ethiopic word spaces as tokens": (["አበበ|፡|በሶ|፡|በላ|።"] * 2, "ልጁ፡ሄደ።እሱ፡መጣ።", ["ልጁ ፡ ሄደ ።", "እሱ ፡ መጣ ።"]),
    "Thai": (THAI * 2, "แม่กินปลา\nฉันชอบโรงเรียนมาก", ["แม่ กิน ปลา", "ฉัน ชอบ โรงเรียน มาก"]),
    "Khmer": (KHMER * 2, "ខ្ញុំទៅសាលា។គាត់ញ៉ាំបាយ។", ["ខ្ញុំ ទៅ សាលា ។", "គាត់ ញ៉ាំ បាយ ។"]),
    "Burmese": (BURMESE * 2, "ကျွန်တော်ကျောင်းသွားသည်။ သူငါးစားသည်။", ["ကျွန်တော် ကျောင်း သွား သည် ။", "သူ ငါး စား သည် ။"]),
    "Chinese": (CHINESE * 2, "老师喜欢上海。他们在1999年去北京。", ["老师 喜欢 上海 。", "他们 在 1999 年 去 北京 。"]),
}


@pytest.mark.parametrize("spacing", [False, True], ids=["bare", "spaced"])
@pytest.mark.parametrize("name", CONVENTIONS)
def test_a_corpus_convention_carries_over_to_new_text(name, spacing):
    lines, text, expected = CONVENTIONS[name]
    assert cut(make_tagger("unigram"), text) != expected
    assert cut(taught(lines, spacing=spacing), text) == expected


@pytest.mark.parametrize("name", ["English clitics", "titles", "Thai"])
def test_it_is_learnt_a_sentence_at_a_time_too(name):
    lines, text, expected = CONVENTIONS[name]
    tagger = make_tagger("unigram")
    for line in lines:
        tagger.update(batch_of([line], spacing=False))
    assert cut(tagger, text) == expected


def test_true_spacing_teaches_words_that_are_cut_in_two_unless_they_are_more_often_whole():
    tagger = taught(["I can|not go", "it|s late", "its tail", "its head"], spacing=True)
    assert cut(tagger, "Cannot see its tail") == ["Can not see its tail"]


def test_a_clitic_is_found_without_its_apostrophe_unless_that_makes_a_known_word():
    tagger = taught(["I do n't know", "he 's in", "that s all", "it s late", "it s here", "its tail"])
    assert cut(tagger, "thats its tail, dont go") == ["that s its tail , do nt go"]


def test_no_clitic_is_cut_off_inside_a_web_address():
    tagger = taught(["I do n't know"])
    assert cut(tagger, "dont see https://example.org/dont/go") == ["do nt see https://example.org/dont/go"]


@pytest.mark.parametrize("address", ["dont@x.org", "me@dont.org", "i.dont.know@x.org"])
def test_nor_inside_an_email_address(address):
    assert cut(taught(["I do n't know"]), f"dont ask {address}, dont") == [f"do nt ask {address} , do nt"]


@pytest.mark.parametrize("spacing", [False, True], ids=["bare", "spaced"])
def test_a_word_that_only_begins_like_one_with_a_clitic_stays_whole(spacing):
    tagger = taught(["I wo|n't go", "we do|n't know", "rock|'n roll"], spacing=spacing)
    assert cut(tagger, "Don won but won't stay") == ["Don won but wo n't stay"]


@pytest.mark.parametrize("address", ["www.a.com", "https://a.com/b?c=1"])
@pytest.mark.parametrize("rest", ["， 他们 去 北京 。", "他们 去 北京 。", "， 2004 年 去 北京 。", "。"])
def test_a_web_address_ends_at_cjk_punctuation_or_an_unspaced_script(address, rest):
    expected = [f"我们 喜欢 {address} {rest}", "老师 去 上海 。"]
    assert cut(taught(CHINESE * 2), "".join(expected).replace(" ", "")) == expected


def test_an_address_ends_even_where_the_corpus_joins_letters_to_a_syllable():
    tagger = taught([*CHINESE, "我们|喜欢|T恤|。", "老师|喜欢|com恤|。"] * 2)
    assert cut(tagger, "我们喜欢www.a.com恤。") == ["我们 喜欢 www.a.com 恤 。"]


def test_the_fixed_rules_of_version_1_still_let_an_address_run_on():
    assert Splitter().cut("看www.a.com，他去了。").tokens == ["看", "www.a.com，他去了", "。"]


def test_a_corpus_with_many_clitics_has_them_found_in_new_words():
    nouns = ["בית", "ספר", "ילד", "גן", "כלב", "שיר", "עץ", "ים", "דג", "אור"]
    lines = [f"{prefix}|{noun} גדול ו|{noun} קטן" for prefix in "הב" for noun in nouns]
    assert cut(taught(lines, spacing=True), "הסוס גדול וסוס קטן") == ["ה סוס גדול ו סוס קטן"]


def test_true_spacing_teaches_which_spaces_end_thai_sentences():
    lines = [f"{line}|ครับ" for line in THAI] + [f"{line} และ|{other}|ครับ" for line in THAI for other in THAI[:2]]
    text = "แม่กินปลาครับ เขาไปตลาด และฉันกินข้าวครับ"
    assert cut(taught(lines, spacing=True), text) == ["แม่ กิน ปลา ครับ", "เขา ไป ตลาด และ ฉัน กิน ข้าว ครับ"]


def test_an_unspaced_script_that_was_never_taught_is_cut_into_whole_syllables():
    assert cut(make_tagger("crf"), "ไปที่ ផ្សារ") == ["ไป ที่ ផ្សា រ"]


WORDS = ["Mr.", "Dr.", "A.", "a.m.", "U.S.", "රු.", "ශ්\u200dරී", "Kandy", "left", "isn't", "3.5", "5,000", "12", "x2"]
MARKS = [*'.,?!()-%"', "...", "https://example.org/a?b=1", "me@example.org", "👩\u200d🔬", "🇱🇰🇮🇳", "\n", "\u200b"]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(["", "", *MARKS])), max_size=12))
def test_a_model_that_knows_no_better_finds_the_tokens_of_the_rules(pairs):
    text = " ".join(f"{word} {mark}" if len(mark) > 1 else word + mark for word, mark in pairs)
    ours, theirs = make_tagger("unigram").split_text(text), split_text(text)
    assert [place for s in ours for place in s.offsets] == [place for s in theirs for place in s.offsets]


def test_a_model_that_knows_no_better_finds_the_sentences_of_the_rules():
    text = '1. Mr. Perera left at 9 a.m. today. "Why?" he said. (No idea.) We left.\r\nරු. 500 ගෙවීය. ඔහු ගියා'
    assert list(make_tagger("crf").split_text(text, "a.txt")) == list(split_text(text, "a.txt"))


@pytest.fixture(scope="module", params=["counts", "many clitics"])
def polyglot(request):
    lines = [line for lines, _, _ in CONVENTIONS.values() for line in lines] + ["can|not"]
    return taught(lines + ["a|b c|d"] * 50 if request.param == "many clitics" else lines + ["a b"] * 500, spacing=True)


@given(
    text=st.text(st.sampled_from("abcdnot'.。\"1 \n\r\0\u200b\u200d\u0301\ud800ไกิน我们្") | st.characters(), max_size=40)
)
def test_tokens_hold_every_character_but_spaces_once_and_in_order(polyglot, text):
    tagged = polyglot.tag_text(text)
    assert [text[start:end] for start, end in tagged.offsets] == tagged.tokens
    assert all(tagged.tokens)
    edges = [edge for place in tagged.offsets for edge in place]
    assert edges == sorted(edges)
    blank = r"[\s\u200b\u200e\u200f\u202a-\u202e\ufeff\u1361\u16eb\u2e31]"
    assert re.sub(blank, "", "".join(tagged.tokens)) == re.sub(blank, "", text)
    assert [token for tokens in tagged.sentences for token in tagged.tokens[tokens]] == tagged.tokens
    assert not any(re.search("[\r\n]", sentence.text) for sentence in polyglot.split_text(text))


@given(st.lists(st.lists(st.text("a'.1 \0\n我ไ\u0301", max_size=4), min_size=1, max_size=4), min_size=1, max_size=3))
def test_any_tokens_can_be_learnt(sentences):
    tagger = make_tagger("unigram")
    tagger.learn_many(sentences, [["X"] * len(tokens) for tokens in sentences])
    assert "".join(tagger.tag_text("a'a. 1 我ไ").tokens) == "a'a.1我ไ"


def test_chunks_of_any_size_are_cut_as_the_whole_is(polyglot):
    text = " ".join(text for _, text, _ in CONVENTIONS.values()) * 3
    for size in 7, 100:
        chunks = [text[i : i + size] for i in range(0, len(text), size)]
        in_chunks = [sentence for batch in split_chunks(chunks, "text", polyglot.split_text) for sentence in batch]
        assert in_chunks == list(polyglot.split_text(text))


def test_text_that_runs_on_is_cut_and_an_endless_token_is_refused_by_its_line():
    tagger = taught(CHINESE * 2)
    assert [len(sentence.tokens) for sentence in tagger.split_text("北京" * 1_200)] == [LONGEST_SENTENCE, 200]
    with pytest.raises(StreamtagError, match=r"a\.txt:3: the token"):
        list(split_chunks(["a\nb\n", "x" * 6_000], "a.txt", tagger.split_text))


def learn_spans(tagger, texts):
    """Each text has its places in brackets."""
    sentences = []
    for marked in texts:
        start, end = marked.index("["), marked.index("]") - 1
        text = re.sub(r"[\[\]]", "", marked)
        sentences += map(for_learning, label_characters(text, [Span(start, end, "LOC")], split=tagger.split_text))
    spacings = [sentence.spacing() for sentence in sentences]
    tagger.update(TrainingBatch([s.tokens for s in sentences], [s.labels for s in sentences], spacings=spacings))


def test_the_edges_of_spans_are_learnt_from_text_that_a_model_cut():
    tagger = make_tagger("crf")
    learn_spans(tagger, ["maire d'[Abidjan]", "roi d'[Espagne]", "port d'[Anvers]", "à [Ft. Worth]", "à [Ft. Lee]"])
    assert [span.text for span in tagger.tag_text("maire d'Oran").spans] == ["Oran"]
    assert len(cut(tagger, "à Ft. Knox")) == 1


def test_its_own_guesses_are_not():
    tagger = make_tagger("crf")
    learn_spans(tagger, ["A well-known man isn't in [Kandy] now. ฉันกินข้าว ok."] * 5)
    assert (len(tagger.splitter.counts.index), tagger.splitter.crf) == (0, None)


def test_labels_made_by_a_model_teach_no_breaks():
    tagger = make_tagger("unigram")
    tagger.update(TrainingBatch([["Maj.", "Okello"]], [["X", "X"]], labelled_by="model"))
    assert cut(tagger, "Maj. Okello") == ["Maj .", "Okello"]


@pytest.mark.parametrize("spacings", [["+"], ["+x"], ["  ", "  "], [3]])
def test_a_spacing_that_does_not_fit_is_refused(spacings):
    with pytest.raises(StreamtagError, match="a spacing must have"):
        make_tagger("crf").update(TrainingBatch([["a", "b", "c"]], [["X"] * 3], spacings=spacings))


def test_learning_breaks_changes_no_weight_of_the_tagger():
    rng = random.Random(0)
    sentences = [line.split("|") for line in THAI + CHINESE]
    learning, fixed = make_tagger("crf"), make_tagger("crf")
    fixed.splitter = Splitter()
    for tokens in sentences:
        labels = rng.choices("ABC", k=len(tokens))
        learning.learn_one(tokens, labels)
        fixed.learn_one(tokens, labels)
    np.testing.assert_equal(learning.marginals(sentences), fixed.marginals(sentences))


def test_chinese_words_from_500_sentences(corpora):
    dev, test = (read_corpus(corpora / "segmented" / f"zh_gsdsimp-ud-{part}.conllu.gz") for part in ("dev", "test"))
    tagger = make_tagger("unigram")
    tagger.learn_many(dev.tokens, dev.labels)
    assert score_from_text(tagger, test).tokens.f1 > 0.86
