import json

import pytest

from pipeline.corpus import read_corpus, stream_corpus
from pipeline.errors import StreamtagError


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, or a list of records as JSON Lines."""

    def save(content, name="data.txt"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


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
