import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.corpus import Sentence, Tokens, read_corpus, stream_corpus
from pipeline.corpus.spreadsheets import write_csv, write_xlsx
from pipeline.corpus.writers import spreadsheet_rows
from pipeline.errors import StreamtagError

CHANGED = [
    "=1+1",
    "+94",
    "-",
    "@Kel",
    "007",
    "1.50",
    "1,000",
    "1/2",
    "3-4",
    "1e5",
    "5%",
    "10:30",
    "Mar-1",
    "TRUE",
    "#N/A",
]
OTHERS = ["'=", "'90", "'s", "NA", "2024", '"', "a, b", "word", "ශ්‍රී", "\x1b", "_x001B_", "['a']", "# x"]
WORDS = st.sampled_from(CHANGED + OTHERS) | st.text("'=01./e-a_", min_size=1, max_size=4)


def written(sentences, path, scheme="plain"):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as out:
            write_csv(spreadsheet_rows(sentences, scheme), out)
    else:
        with path.open("wb") as out:
            write_xlsx(spreadsheet_rows(sentences, scheme), out)
    return path


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@given(st.lists(st.lists(st.tuples(WORDS, st.sampled_from(["NOUN", "-LRB-", "=", None])), min_size=1), max_size=3))
def test_words_and_tags_come_back(tmp_path_factory, name, pairs):
    sentences = [Sentence(*map(list, zip(*pair, strict=True))) for pair in [[("go", "VERB"), ("on", "ADP")], *pairs]]
    corpus = read_corpus(written(sentences, tmp_path_factory.getbasetemp() / name))
    assert [Sentence(s.tokens, s.labels) for s in corpus] == sentences


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_documents_and_extra_columns_come_back(tmp_path, name):
    documents = [None, "#1", "#1", "=x", None]
    sentences = [Sentence(Tokens(["go"], [["V"]]), ["O"], document=document) for document in documents]
    corpus = read_corpus(written(sentences, tmp_path / name, "IOB2"))
    assert [s.document for s in corpus] == [*documents[:-1], "after =x"]
    assert corpus[0].tokens.columns == (["V"],)


def test_every_word_is_a_text_cell_and_an_unknown_label_a_blank_one(tmp_path):
    sheet = openpyxl.load_workbook(written([Sentence(CHANGED)], tmp_path / "a.xlsx")).active
    assert [(cell.value, cell.data_type) for cell in sheet["C"][1:]] == [(word, "s") for word in CHANGED]
    assert {(cell.value, cell.number_format) for cell in sheet["D"][1:]} == {(None, "@")}


def test_csv_shields_only_what_a_spreadsheet_would_change():
    write_csv(spreadsheet_rows([Sentence([*CHANGED, "May", "2024", "'s"])]), out := io.StringIO())
    words = [row["word"] for row in csv.DictReader(io.StringIO(out.getvalue()))]
    assert words == [*(f"'{word}" for word in CHANGED), "May", "2024", "'s"]


def test_the_apostrophes_of_other_tables_stay(read):
    assert read("sentence_id,word,tag\n1,'07,NUM\n") == ["'07/NUM"]


def test_a_cell_is_never_cut_short():
    with pytest.raises(StreamtagError, match="longer than a spreadsheet's cell"):
        write_xlsx([{"title": "x" * 40_000}], io.BytesIO())


def test_a_workbook_that_is_streamed_is_parsed_once(tmp_path, monkeypatch):
    path, calls, load = written([Sentence(["a", "b"], ["X", "Y"])], tmp_path / "a.xlsx"), [], openpyxl.load_workbook
    monkeypatch.setattr(openpyxl, "load_workbook", lambda *given, **how: calls.append(1) or load(*given, **how))
    assert ([sentence.labels for sentence in stream_corpus(path)], len(calls)) == ([["X", "Y"]], 1)


def test_a_column_may_first_come_after_many_rows():
    out = io.StringIO()
    write_csv([*({"id": i} for i in range(3_000)), {"more": ["é"], "id": 0}], out)
    rows = list(csv.reader(io.StringIO(out.getvalue())))
    assert (rows[0], rows[1], rows[-1], len(rows)) == (["id", "more"], ["0", ""], ["0", '["é"]'], 3_002)
