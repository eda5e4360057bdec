"""A model cuts the texts of an export itself. The Thai is model-written."""

import json
from pathlib import Path

from pipeline import WorkingModel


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
