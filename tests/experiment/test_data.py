from itertools import pairwise

import pytest

from pipeline.corpus import Sentence
from pipeline.corpus.splits import split_corpus
from pipeline.errors import StreamtagError


def texts(sentences):
    return [" ".join(sentence.tokens) for sentence in sentences]


def test_a_split_is_seeded_disjoint_and_free_of_repeats(project):
    repeats = [Sentence(["caf\u00e9"], ["O"]), Sentence(["cafe\u0301"], ["B-LOC"]), *project.sentences[:5]]
    corpus = [*project.sentences[:99], *repeats]
    splits = split_corpus(corpus, seed=1)
    assert (len(splits.train), len(splits.dev), len(splits.test), splits.repeats) == (70, 10, 20, 6)
    assert sorted(texts([*splits.train, *splits.dev, *splits.test])) == sorted(texts(corpus[:100]))
    assert splits == split_corpus(corpus, seed=1) != split_corpus(corpus, seed=2)


def test_a_given_test_set_stays_whole_and_out_of_training(project):
    sentences = project.sentences
    test = [*sentences[90:], sentences[90]]
    project.corpus("train.conll", [*sentences[:75], *sentences[100:103], sentences[0]])
    project.corpus("dev.conll", sentences[70:92])
    project.corpus("test.conll", test)
    _, data = project.load("data: {train: train.conll, dev: dev.conll, test: test.conll}")
    assert [texts(data.train), texts(data.dev)] == [texts(sentences[:70]), texts(sentences[70:90])]
    assert texts(data.test) == texts(test)
    assert (data.about["overlap"], data.about["repeats"]) == (5 + 3 + 2, 1)


def test_a_missing_dev_set_is_drawn_from_train(project):
    project.corpus("test.conll", project.sentences[100:])
    _, data = project.load("data: {train: all.conll, test: test.conll}")
    assert (len(data.train), len(data.dev), len(data.test)) == (90, 10, 20)


@pytest.mark.parametrize(
    ("stream", "sizes"),
    [
        ("{}", [21, 42, 63, 84]),
        ("{steps: 5}", [16, 33, 50, 67, 84]),
        ("{batch_size: 40}", [40, 80, 84]),
        ("{batch_size: 10, steps: 2}", [10, 20]),
    ],
)
def test_batches(project, stream, sizes):
    assert project.load(f"data: {{path: all.conll}}\nstream: {stream}")[1].sizes == sizes


@pytest.mark.parametrize("data", ["", "data: {path: all.conll}", "data: {test: test.conll}"])
def test_each_file_is_one_batch(project, data):
    weeks = [project.sentences[:30], project.sentences[25:100]]
    project.corpus("1.conll", weeks[0])
    project.corpus("2.conll", weeks[1])
    project.corpus("test.conll", project.sentences[95:])
    _, found = project.load(f"{data}\nstream: {{files: [1.conll, 2.conll]}}")
    held_out = set(texts([*found.dev, *found.test]))
    expected = [[text for text in texts(week) if text not in held_out] for week in (weeks[0], weeks[1][5:])]
    assert [texts(found.train[a:b]) for a, b in pairwise([0, *found.sizes])] == expected
    assert found.about["unused"] == len(set(texts(project.sentences[100:])) - held_out) * ("path" in data)


def test_held_out_sentences_are_traced_to_their_batch(project):
    project.corpus("1.conll", project.sentences[:50])
    project.corpus("2.conll", project.sentences[50:])
    _, data = project.load("stream: {files: [1.conll, 2.conll]}")
    assert [{data.test[i].source[-7:] for i in part} for part in data.held_out] == [{"1.conll"}, {"2.conll"}]

    _, data = project.load("data: {path: all.conll}\nstream: {order: file}")
    edges = [0, *(data.train[size].line for size in data.sizes[:-1]), 10**6]
    within = [[i for i, sentence in enumerate(data.test) if a < sentence.line < b] for a, b in pairwise(edges)]
    assert data.held_out == within


def test_reading_options_go_under_data(project):
    (project.folder / "a.txt").write_text("".join(f"NO w{i} x\nON . x\n" for i in range(20)))
    options = "format: conll, token_column: 2, label_column: 1, end_tags: [ON], label_kind: plain"
    _, data = project.load(f"data: {{path: a.txt, {options}}}")
    assert (len(data.train), data.train[0].labels, data.about["metric"]) == (14, ["NO", "ON"], "accuracy")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("data: {train: all.conll, test: all.conll}", "every training sentence is also in"),
        ("data: {train: all.conll, dev: two.conll, test: two.conll}", "every dev sentence is also in test"),
        ("data: {path: two.conll}", "too few distinct sentences"),
        ("stream: {files: [all.conll, two.conll]}", r"two\.conll has nothing to train on"),
        ("data: {train: all.conll, test: pos.conll}", r"pos\.conll"),
        ("data: {path: broken.conll}", r"broken\.conll:3: "),
    ],
)
def test_unusable_data_is_refused(project, text, cause):
    project.corpus("two.conll", project.sentences[:2])
    (project.folder / "pos.conll").write_text("the\tDET\ncat\tNOUN\nsat\tVERB\n")
    (project.folder / "broken.conll").write_text("a\tO\nb\tB-X\nc\nd\tO\n")
    with pytest.raises(StreamtagError, match=cause):
        project.load(text)


def test_sentences_with_no_known_label_are_not_counted_as_data(project):
    blank = [Sentence(sentence.tokens, [None] * len(sentence.tokens)) for sentence in project.sentences[90:]]
    project.corpus("all.conll", [*blank, *project.sentences[:100]])
    _, data = project.load("data: {path: all.conll}")
    assert (data.sizes[-1], data.about["repeats"]) == (70, 0)
    assert data.about["repairs"]["sentences with no known label, left out"] == 30


def test_documents_are_held_out_whole_unless_the_split_is_by_sentence(project):
    for i, sentence in enumerate(project.sentences):
        sentence.document = f"article{i // 6}"
    project.corpus("all.conll", project.sentences)
    _, data = project.load("data: {path: all.conll}")
    parts = [{sentence.document for sentence in part} for part in (data.train, data.dev, data.test)]
    assert (list(map(len, parts)), len(set.union(*parts)), data.about["basis"]) == ([14, 2, 4], 20, "documents")
    _, data = project.load("data: {path: all.conll, split: sentences}")
    assert {sentence.document for sentence in data.test} & {sentence.document for sentence in data.train}
    assert (data.about["basis"], data.test_documents) == ("sentences", None)
