"""Tables with a sentence or a text to a row, and tables that are not text."""

import datetime
import json
import random
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus import read_corpus, stream_batches
from pipeline.errors import StreamtagError

TOKENS = [["see", "Port", "Kel"], ["Ana", "left"], ["go"]]
TAGS = [["O", "B-LOC", "I-LOC"], ["B-PER", "O"], ["O"]]
NAMES = ["O", "B-PER", "B-LOC", "I-LOC"]
NUMBERS = [[0, 2, 3], [1, 0], [0]]


def joined(lists):
    return list(map(" ".join, lists))


FRAMES = {
    "lists": pd.DataFrame({"tokens": TOKENS, "ner_tags": TAGS}),
    "arrays": pd.DataFrame({"id": [1, 2, 3], "words": map(np.array, TOKENS), "tags": map(np.array, TAGS)}),
    "spaced": pd.DataFrame({"sentence": joined(TOKENS), "labels": joined(TAGS)}),
    "spans": pd.DataFrame({"text": joined(TOKENS), "entities": ['[[4, 12, "LOC"]]', "[(0, 3, 'PER')]", "[]"]}),
    "token rows": pd.DataFrame({"sent_id": [1, 2, 3], "word": TOKENS, "tag": TAGS}).explode(["word", "tag"]),
}
SAVERS = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "b.csv": lambda frame, path: frame.to_csv(path, sep=";", index=False, encoding="utf-8-sig"),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("layout", FRAMES)
@pytest.mark.parametrize("name", [*SAVERS, "in memory"])
def test_whatever_pandas_saves_reads_alike(tmp_path, layout, name):
    given = FRAMES[layout]
    if name in SAVERS:
        SAVERS[name](given, tmp_path / name)
        given = tmp_path / name
    corpus = read_corpus(given)
    assert (corpus.tokens, corpus.labels, corpus.repairs) == (TOKENS, TAGS, {})
    assert read_corpus(given, labelled=False).tokens == TOKENS


WORDS = st.lists(st.text("a'\",[] \\ක\u200d1", min_size=1, max_size=4).filter(str.strip), min_size=1, max_size=4)


@given(st.lists(WORDS, min_size=1, max_size=3), st.sampled_from([str, json.dumps, lambda words: str(np.array(words))]))
def test_a_list_in_a_cell_is_read_however_it_was_printed(tmp_path_factory, sentences, show):
    path = tmp_path_factory.getbasetemp() / "lists.csv"
    rows = [(show(words), show(["O"] * len(words))) for words in sentences]
    pd.DataFrame(rows, columns=["tokens", "tags"]).to_csv(path)
    assert read_corpus(path).tokens == sentences


def test_a_list_that_was_cut_short_is_refused(refusal):
    assert refusal("tokens,tags\n['a'],['O']\n['a' ... 'z'],['O' ... 'O']\n", "a.csv").startswith(
        "a.csv:3: expected a list"
    )


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("column", ["text", "body"])
def test_a_row_of_text_is_a_document_with_its_fields(tmp_path, name, column):
    texts = [' We "left", at long last, for Kel.\nIt fell.', "[1] See it, they said to us"]
    SAVERS[name](pd.DataFrame({"id": ["a", "b"], "topic": ["x", "y"], column: texts}), tmp_path / name)
    sentences = [sentence for batch in stream_batches(tmp_path / name, keep_fields=True) for sentence in batch]
    assert [s.fields for s in sentences] == [{"id": "a", "topic": "x"}] * 2 + [{"id": "b", "topic": "y"}]
    for sentence in sentences:
        text = texts["ab".index(sentence.document)]
        assert [text[start:end] for start, end in sentence.offsets] == sentence.tokens


@pytest.mark.parametrize("content", ["text\n北京很大\n上海\n", "id,text\n1,北京很大\n2,上海\n"])
def test_texts_need_no_spaces(save, content):
    assert read_corpus(save(content, "a.csv"), labelled=False).tokens == [[*"北京很大"], [*"上海"]]


def test_comments_and_end_marks_below_a_header(save):
    rows = [
        "TOKEN|NE-COARSE-LIT|NE-FINE-LIT|MISC",
        "# x:document_id = a",
        "#|O|O|_",
        "Kel|B-loc|O|NoSpace,EndOfSentence",
    ]
    rows += ["go|O|O|_", "# x:document_id = b", "# x:date = 1900", "Ana|B-pers|O|_"]
    corpus = read_corpus(save("\n".join(rows).replace("|", "\t")))
    assert [(s.tokens, s.document) for s in corpus] == [(["#", "Kel"], "a"), (["go"], "a"), (["Ana"], "b")]
    assert corpus.labels[0] == ["O", "B-loc"]


def test_a_blank_label_cell_is_unknown_and_counted(save):
    corpus = read_corpus(save("sent,word,tag\n1,see,\n1,Kel,B-LOC\n", "a.csv"))
    assert (corpus.labels, corpus.repairs.total()) == ([[None, "B-LOC"]], 1)


FEATURES = {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}


def test_class_names_come_from_a_parquet_files_metadata(tmp_path):
    table = pa.table({"tokens": [*TOKENS, ["a", "b"]], "ner_tags": [*NUMBERS, [-100, 0]]})
    metadata = {"huggingface": json.dumps({"info": {"features": FEATURES}})}
    pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "a.parquet")
    assert read_corpus(tmp_path / "a.parquet").labels == [*TAGS, [None, "O"]]
    pq.write_table(table, tmp_path / "b.parquet")
    assert read_corpus(tmp_path / "b.parquet", label_names=NAMES).labels == [*TAGS, [None, "O"]]
    with pytest.raises(StreamtagError, match="--label-names"):
        read_corpus(tmp_path / "b.parquet")


class Dataset(list):
    """The part of a Hugging Face dataset's interface that the reader uses."""

    class features:  # noqa: N801
        to_dict = staticmethod(FEATURES.copy)

    def with_format(self, format):
        return self


def test_datasets_and_frames_are_read_from_memory(save):
    dataset = Dataset({"tokens": tokens, "ner_tags": tags} for tokens, tags in zip(TOKENS, NUMBERS, strict=True))
    indexed = FRAMES["token rows"].set_index("sent_id")
    assert read_corpus([dataset, indexed, save("go\tO\n")]).labels == [*TAGS, *TAGS, ["O"]]
    with pytest.raises(StreamtagError, match="DataFrame:2: the token is empty, or was taken for no value"):
        read_corpus(pd.DataFrame({"sent": [1, np.nan], "word": ["go", np.nan], "tag": ["O", "O"]}))


HEADER = ["sent", "word", "tag"]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return (tmp_path / "book.xlsx").read_bytes()

    return workbook


def test_a_sheet_is_chosen_or_asked_for(workbook, read, refusal):
    one, two = [HEADER, [1, "go", "O"]], [HEADER, [1, "on", "O"]]
    assert read(workbook(help=[["Label each word"]], one=one), "a.xlsx") == ["go/O"]
    assert "('one, two'); choose with --sheet" in refusal(workbook(one=one, two=two), "a.xlsx")
    assert read(workbook(one=one, two=two), "a.xlsx", sheet="two") == ["on/O"]
    assert "no sheet 'three'" in refusal(workbook(one=one), "a.xlsx", sheet="three")


def test_words_that_a_spreadsheet_changed_are_noticed(workbook, save, refusal):
    corpus = read_corpus(save(workbook(one=[HEADER, [1, 7, "O"], [None, 1.5, None]]), "a.xlsx"))
    assert (corpus.tokens, corpus.labels, sorted(corpus.repairs.values())) == ([["7", "1.5"]], [["O", None]], [1, 2])
    message = refusal(workbook(one=[HEADER, [1, datetime.date(2026, 1, 2), "O"], [1, "#NAME?", "O"]]), "a.xlsx")
    assert message.startswith("a.xlsx:2: the token '2026-01-02 00:00:00' is stored as a datetime")
    assert "1 more: line 3" in message


def test_a_sheet_that_is_too_wide_is_refused(workbook, refusal):
    assert "1,003 columns" in refusal(workbook(one=[HEADER + ["note"] * 1000]), "a.xlsx")


def test_a_workbook_that_unpacks_too_far_is_refused(workbook, tmp_path, refusal):
    workbook(one=[HEADER])
    with zipfile.ZipFile(tmp_path / "book.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 20_000_000)
    assert "it unpacks to 20,0" in refusal((tmp_path / "book.xlsx").read_bytes(), "a.xlsx")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_damage_is_read_or_refused_in_one_line(tmp_path, save, name):
    SAVERS[name](FRAMES["lists"], tmp_path / name)
    sound, rng = (tmp_path / name).read_bytes(), random.Random(name)
    messages = []
    for _ in range(40):
        at = rng.randrange(len(sound))
        try:
            read_corpus(save(sound[:at] + rng.randbytes(2) + sound[at + rng.choice([2, 2, 9999]) :], name))
        except StreamtagError as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith(str(tmp_path / name)) and "\n" not in message for message in messages)


def test_a_missing_library_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "pip install 'streamtag[tables]'" in refusal(b"", "a.xlsx")


def test_a_comment_that_a_spreadsheet_has_padded_is_no_token(save):
    [sentence] = read_corpus(save("word,sent,tag\n# doc_id = d1,,\n#,1,\n# check this,,\nZorvia,1,B-LOC\n", "a.csv"))
    assert (sentence.tokens, sentence.document) == (["#", "Zorvia"], "d1")


def test_of_names_that_are_nearly_the_same_the_one_as_spelt_is_read(save, read):
    assert read("sent,word,tag,Tag\n1,go,O,B-X\n1,on,B-Y,O\n", "a.csv", label_column="Tag") == ["go/B-X on/O"]
    texts = save("id,text,text_\n1,go on,other words\n", "b.csv")
    assert read_corpus(texts, labelled=False, token_column="text").tokens == [["go", "on"]]
    [sentence] = read_corpus(save([{"id": "a", "_id": "b", "text": "go on", "_text": "other"}]), labelled=False)
    assert (sentence.tokens, sentence.document) == (["go", "on"], "a")
