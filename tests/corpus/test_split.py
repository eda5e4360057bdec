"""The caller's own way of cutting text, and the true spacing that CoNLL-U records."""

import re

import conllu
import pytest

from pipeline.corpus import Sentence, read_corpus


def by_spaces(text, source="text"):
    for line in re.finditer(r"\S.*", text):
        offsets = [(line.start() + a, line.start() + b) for a, b in map(re.Match.span, re.finditer(r"\S+", line[0]))]
        number = text.count("\n", 0, line.start()) + 1
        yield Sentence(line[0].split(), None, source, number, None, line[0].rstrip(), offsets, line.start())


def test_raw_text_is_cut_by_the_given_function(save, monkeypatch):
    monkeypatch.setattr("pipeline.corpus.source.CHUNK_BYTES", 777)
    text = "Maj. Oolu left, sadly. So did we.\n" * 2000
    path = save(text)
    assert read_corpus(path, labelled=False, split=by_spaces) == list(by_spaces(text, str(path)))


def test_exports_are_cut_by_the_given_function_and_then_by_their_spans(read):
    record = {"text": "Maj. Oolu, go.", "label": [[5, 9, "PER"]]}
    assert read([record], split=by_spaces) == ["Maj./O Oolu/B-PER ,/O go./O"]
    assert read([record], split=by_spaces, labelled=False) == ["Maj./None Oolu,/None go./None"]


def rows(*words):
    return "".join(f"{id}\t{form}\t_\tX\t_\t_\t_\t_\t_\t{misc}\n" for id, form, misc in map(str.split, words))


@pytest.mark.parametrize(
    ("content", "text", "offsets"),
    [
        ("# text = go  on.\n" + rows("1 go _", "2 on _", "3 . _"), "go  on.", [(0, 2), (4, 6), (6, 7)]),
        (rows("1 go _", "2 on SpaceAfter=No", "3 . _"), "go on.", [(0, 2), (3, 5), (5, 6)]),
        ("# text = stale\n" + rows("1 go _", "2 on _"), "go on", [(0, 2), (3, 5)]),
        (rows("1-2 don't SpaceAfter=No", "1 do _", "2 n't _", "3 ! _"), "don't!", [(0, 2), (2, 5), (5, 6)]),
        ("# text = del mar\n" + rows("1-2 del _", "1 de _", "2 el _", "3 mar _"), "del mar", [(0, 3), (0, 3), (4, 7)]),
    ],
)
def test_conllu_keeps_its_text(save, content, text, offsets):
    [sentence] = read_corpus(save(content))
    assert (sentence.text, sentence.offsets) == (text, offsets)


def test_a_treebanks_text_is_that_of_the_conllu_library(corpora):
    path = corpora / "samples" / "si_stb-ud-test.conllu"
    corpus = read_corpus(path)
    assert [s.text for s in corpus] == [s.metadata["text"] for s in conllu.parse(path.read_text("utf-8"))]
    assert [[s.text[start:end] for start, end in s.offsets] for s in corpus] == corpus.tokens
