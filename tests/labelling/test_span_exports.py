"""A model cuts the texts of an export itself. The Thai is model-written."""

import json
from pathlib import Path

from pipeline import WorkingModel, read_corpus


def export(name, texts):
    records = [
        {"text": text, "label": [[text.index(part), text.index(part) + len(part), "LOC"]]} for text, part in texts
    ]
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def test_a_name_in_unspaced_text_is_found_after_learning_an_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = WorkingModel("m")
    model.learn(export("a.jsonl", [(f"{who}ไปลาวมา", "ลาว") for who in ("เขา", "เรา", "แม่", "พ่อ", "ครู")]))
    assert [span.text for span in model.load().tag_text("พี่ไปลาวมา").spans] == ["ลาว"]


def test_an_export_is_known_again_although_the_model_now_cuts_it_differently(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = WorkingModel("m")
    model.learn(export("a.jsonl", [("Maj. Kato saw Gulu.", "Gulu")]))
    before = [sentence.tokens for sentence in model.load().split_text("Maj. Kato saw Gulu.")]
    Path("b.conll").write_text("".join(f"Maj. O\n{name} O\nleft O\nLira B-LOC\n\n" for name in ("Okot", "Abe", "Opio")))
    model.learn("b.conll")
    assert [sentence.tokens for sentence in model.load().split_text("Maj. Kato saw Gulu.")] != before
    assert model.learn("a.jsonl")["updates"] == []
    assert model.unlearn("a.jsonl")["sentences_seen"] == 3


def test_a_corrected_export_replaces_its_version_that_was_cut_differently(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = WorkingModel("m")
    texts = [(f"The well-known {town} won", town) for town in ("Gulu", "Lira", "Arua")]
    model.learn(export("a.jsonl", texts))
    before = read_corpus(model.store_path).tokens[0]
    cut = "{}-{} O\n" if "-" in before else "{} O\n- O\n{} O\n"
    words = [("well", "known"), ("old", "time"), ("far", "off"), ("low", "cost"), ("two", "way")] * 4
    Path("b.conll").write_text("".join(f"{cut.format(*pair)}Town{i} B-LOC\n\n" for i, pair in enumerate(words)))
    model.learn("b.conll")
    Path("a.jsonl").write_text(Path("a.jsonl").read_text().replace("LOC", "GPE"))
    assert model.learn("a.jsonl", force=True)["sentences_seen"] == 23
    assert before not in read_corpus(model.store_path).tokens


def test_an_export_is_read_as_spans_for_a_model_of_spans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.conll").write_text("see O\nGulu B-N\n")
    Path("b.jsonl").write_text('{"text": "see Lira", "label": [[4, 8, "N"]]}\n')
    model = WorkingModel("m")
    model.learn("a.conll")
    assert model.learn("b.jsonl")["labels"] == ["O", "B-N", "I-N"]
