"""A labelling sheet that has been sorted, or has lost or gained rows."""

import pandas as pd
import pytest

from pipeline.corpus import read_corpus

HEADER = "sentence_id,word_no,word,tag\n"
SORTED_BY_TAG = HEADER + "1,3,Zorvia,B-LOC\n1,1,we,O\n1,2,visit,O\n"


def test_rows_are_put_in_the_order_of_their_numbers(save, tmp_path):
    path = save(SORTED_BY_TAG, "a.csv")
    pd.read_csv(path).to_excel(tmp_path / "a.xlsx", index=False)
    for [sentence] in read_corpus(path), read_corpus(tmp_path / "a.xlsx"):
        assert (sentence.tokens, sentence.labels) == (["we", "visit", "Zorvia"], ["O", "O", "B-LOC"])
        assert sentence.lines == [3, 4, 2]


def test_numbers_sorted_as_text_are_ordered_as_numbers(save):
    rows = sorted(f"1,{i},w{i},O\n" for i in range(1, 301))
    assert read_corpus(save(HEADER + "".join(rows), "a.csv")).tokens == [[f"w{i}" for i in range(1, 301)]]


@pytest.mark.parametrize("numbers", [(0, 1, 0, 1), (1, 2, 3, 4), ("", "", "", "")])
def test_words_may_count_from_zero_or_through_the_file_or_not_at_all(read, numbers):
    rows = "1,{},a,O\n1,{},b,O\n2,{},c,O\n2,{},d,B-X\n".format(*numbers)
    assert read(HEADER + rows, "a.csv") == ["a/O b/O", "c/O d/B-X"]


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ((1, 3), "a.csv:6: the sentence has word_no 3 but no 2"),
        ((2, 3), "a.csv:5: the sentence has word_no 2 but no 1"),
        ((1, 1), "a.csv:6: word_no 1 is also on line 5"),
        ((1, ""), "a.csv:6: word_no is '', where a whole number"),
    ],
)
def test_a_gap_or_a_repeat_is_a_bad_row(read, refusal, numbers, message):
    content = SORTED_BY_TAG + "2,{},see,O\n2,{},Ostra,B-LOC\n".format(*numbers)
    assert refusal(content, "a.csv").startswith(message)
    assert read(content, "a.csv", skip_bad=True) == ["we/O visit/O Zorvia/B-LOC"]


def test_a_sheet_sorted_across_sentences_is_refused_for_that(refusal):
    message = refusal(HEADER + "1,2,a,O\n2,2,b,O\n1,1,c,O\n2,1,d,O\n", "a.csv")
    assert "a.csv:4: sentence '1' already ended above" in message
    assert "--skip-bad" not in message
