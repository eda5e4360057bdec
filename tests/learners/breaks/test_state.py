"""What is learnt of breaks is stored, bounded, checked, taken back, and absent from older models."""

import copy
import shutil
from pathlib import Path

import numpy as np
import pytest

from pipeline import StreamtagError, TrainingBatch, WorkingModel, load, make_tagger
from pipeline.corpus.text import split_text
from pipeline.model.file import read_state, write_state

RELEASED = Path(__file__).parents[2] / "released"
SENTENCES = [["Maj.", "Zorvia", "came", "."], ["北京", "喜欢", "上海"]] * 2
LABELS = [["O", "B-LOC", "O", "O"], ["B-LOC", "O", "B-LOC"]] * 2
TEXT = "Maj. Zorvia came. 上海喜欢北京"
TOKENS = ["Maj.", "Zorvia", "came", ".", "上海", "喜欢", "北京"]


@pytest.fixture
def tagger():
    tagger = make_tagger("crf")
    tagger.learn_many(SENTENCES, LABELS)
    return tagger


def test_a_file_and_an_export_cut_alike_and_the_export_holds_no_text(tagger, tmp_path):
    tagger.save(tmp_path / "working")
    tagger.export(tmp_path / "export")
    assert [load(tmp_path / name).tag_text(TEXT).tokens for name in ("working", "export")] == [TOKENS] * 2
    content = (tmp_path / "export").read_bytes()
    spellings = [word.encode(code) for word in ("Maj.", "maj.", "北京") for code in ("utf-8", "utf-32-le")]
    assert [spelling for spelling in spellings if spelling in content] == []


def test_a_loaded_model_goes_on_as_one_that_was_never_saved(tagger, tmp_path):
    tagger.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    for each in tagger, loaded:
        each.learn_one(["Gen.", "老师", "去", "北京"], ["O", "O", "O", "B-LOC"])
    np.testing.assert_equal(loaded.splitter.state(for_tagging=False), tagger.splitter.state(for_tagging=False))


def test_a_model_of_format_version_2_cuts_as_it_did():
    assert load(RELEASED / "v2" / "breaks.model").tag_text(TEXT).tokens == TOKENS


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("counts", lambda counts: counts[1:]),
        ("counts", np.negative),
        ("counts", lambda counts: counts + np.nan),
        ("keys", np.zeros_like),
        ("totals", lambda _: [-1, 0, 0, False]),
        ("crf.weights", lambda weights: weights[1:]),
    ],
)
def test_damaged_entries_are_refused(tagger, tmp_path, name, change):
    tagger.save(tmp_path / "model")
    state = read_state(tmp_path / "model")[0]
    write_state(tmp_path / "model", state | {f"breaks.{name}": change(state[f"breaks.{name}"])})
    with pytest.raises(StreamtagError, match="damaged"):
        load(tmp_path / "model")


def test_the_counts_are_bounded_and_keep_what_is_common(monkeypatch):
    monkeypatch.setattr("pipeline.learners.breaks.counts.CAPACITY", 256)
    tagger = make_tagger("unigram")
    for i in range(300):
        word = "".join("abcdefghij"[int(digit)] for digit in str(i))
        tagger.learn_one(["Maj.", "Okello", word, "."], ["X"] * 4)
        assert len(tagger.splitter.counts.index) <= 256
    assert tagger.tag_text("Maj. Ssali").tokens == ["Maj.", "Ssali"]


@pytest.mark.parametrize("n_updates", [0, 1, 3])
def test_staging_changes_nothing_and_any_of_its_writes_can_be_undone(n_updates):
    splitter = make_tagger("crf").splitter
    for _ in range(n_updates):
        for write in splitter.stage(TrainingBatch(SENTENCES, LABELS), has_spans=True):
            write.apply()
    before = copy.deepcopy(splitter.state(for_tagging=False))
    writes = splitter.stage(TrainingBatch([["Gen.", "老师", "北京"]], [["O"] * 3]), has_spans=True)
    for n_applied in range(len(writes) + 1):
        for write in writes[:n_applied]:
            write.apply()
        for write in reversed(writes):
            write.undo()
        np.testing.assert_equal(splitter.state(for_tagging=False), before)


def test_unlearning_a_file_forgets_how_it_was_cut(save, tmp_path):
    first, second = save("visit\tO\nZorvia\tB-LOC\n", "a.conll"), save("Maj.\tO\nQuib\tB-LOC\n北京\tO\n", "b.conll")
    model, alone = WorkingModel(tmp_path / "model"), WorkingModel(tmp_path / "alone")
    model.learn([first, second])
    alone.learn([first])
    assert model.load().tag_text("Maj. Quib").tokens == ["Maj.", "Quib"]
    model.unlearn([second])
    np.testing.assert_equal(*(each.load().splitter.state(for_tagging=False) for each in (model, alone)))


def test_a_model_of_format_version_1_keeps_the_fixed_rules_whatever_it_goes_on_to_learn(tmp_path):
    tagger = load(shutil.copy(RELEASED / "v1" / "crf.model", tmp_path))
    tagger.learn_many(SENTENCES, LABELS)
    tagger.save(tmp_path / "again")
    rebuilt = tagger.clone()
    rebuilt.learn_many(SENTENCES, LABELS)
    text = f"{TEXT} ฉันกินข้าว"
    expected = list(split_text(text))
    for each in tagger, load(tmp_path / "again"), tagger.with_options(replay=0), rebuilt:
        assert list(each.split_text(text)) == expected
        assert each.tag_text(text).tokens == [token for sentence in expected for token in sentence.tokens]
