import pytest

from pipeline import make_tagger


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write sentences of word/LABEL as a CoNLL file, in a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name, *sentences, times=1):
        rows = ["".join(row.replace("/", "\t") + "\n" for row in text.split()) for text in sentences]
        (tmp_path / name).write_text("\n".join(rows * times), "utf-8")
        return name

    return write


@pytest.fixture
def model(write, tmp_path):
    """A CRF, with the file a.conll that it learnt, and b.conll that it did not."""
    write("a.conll", "visit/O Zorvia/B-LOC", "see/O Port/B-LOC Zorvia/I-LOC today/O", times=10)
    write("b.conll", "Quibco/B-ORG hired/O", times=10)
    tagger = make_tagger("crf")
    tagger.learn_many(
        [["visit", "Zorvia"], ["see", "Port", "Zorvia", "today"]] * 10,
        [["O", "B-LOC"], ["O", "B-LOC", "I-LOC", "O"]] * 10,
    )
    tagger.save(tmp_path / "model")
    return tmp_path / "model"
