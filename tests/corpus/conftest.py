import pytest

from pipeline.corpus import read_corpus, stream_corpus
from pipeline.errors import StreamtagError


@pytest.fixture
def read(save):
    """Return a file's sentences as "word/LABEL word/LABEL", having checked that streaming agrees."""

    def read(content, name="data.txt", **options):
        path = save(content, name)
        corpus = read_corpus(path, **options)
        assert list(stream_corpus(path, **options)) == corpus
        return [" ".join(map("{}/{}".format, *pair)) for pair in zip(corpus.tokens, corpus.labels, strict=True)]

    return read


@pytest.fixture
def refusal(save, tmp_path):
    """Return the one-line message with which a file is refused."""

    def refusal(content, name="data.txt", **options):
        with pytest.raises(StreamtagError) as caught:
            read_corpus(save(content, name), **options)
        message = str(caught.value).replace(f"{tmp_path}/", "")
        assert "\n" not in message
        return message

    return refusal
