import dataclasses
import hashlib
import http.server
import os
import socket
import stat
import threading
import time

import pytest

from pipeline.corpus import read_corpus
from pipeline.corpus.catalogue import CATALOGUE, CorpusUnavailableError, fetch_corpus
from pipeline.errors import StreamtagError

CONTENT = b"visit\tO\nZorvia\tB-LOC\n"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Point the whole catalogue, and a corpus named toy, at a server on loopback."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            status, retry_after = server.failures.pop(0) if server.failures else (200, None)
            self.send_response(status if server.content else 404)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(server.content)

        def log_message(self, *_):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.content, server.failures = 0, CONTENT, []
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    files = {"toy.conll": hashlib.sha256(CONTENT).hexdigest()}
    toy = dataclasses.replace(CATALOGUE["ucsc-pos"], folder="toy", files=files, read=read_corpus)
    for name, entry in (CATALOGUE | {"toy": toy}).items():
        url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setitem(CATALOGUE, name, dataclasses.replace(entry, url=url))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("STREAMTAG_DATA", raising=False)
    monkeypatch.chdir(tmp_path)
    yield server
    server.shutdown()
    server.server_close()


def test_a_corpus_is_downloaded_once(server, tmp_path):
    assert fetch_corpus("toy").tokens == fetch_corpus("toy").tokens == [["visit", "Zorvia"]]
    assert (tmp_path / "data/toy/toy.conll").read_bytes() == CONTENT
    assert server.requests == 1


def test_downloads_go_to_the_users_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("STREAMTAG_DATA", str(tmp_path / "mine"))
    assert fetch_corpus("toy")[0].source == str(tmp_path / "mine/toy/toy.conll")


@pytest.mark.parametrize("place", ["mirror/toy/toy.conll", "mirror/toy.conll", "data/toy.conll"])
def test_a_copy_at_hand_is_used(server, save, place):
    save(CONTENT, place)
    assert len(fetch_corpus("toy", mirrors=["absent", "mirror"])) == 1
    assert server.requests == 0


@pytest.mark.parametrize(("content", "reason"), [(b"other\tO\n", "SHA-256 differs"), (b"", "HTTP 404 Not Found")])
def test_other_data_is_never_used(server, save, tmp_path, content, reason):
    server.content = content
    save(b"altered\tO\n", "mirror/toy/toy.conll")
    with pytest.raises(CorpusUnavailableError, match=reason) as caught:
        fetch_corpus("toy", mirrors=["mirror"])
    assert "mirror/toy/toy.conll has another SHA-256" in str(caught.value)
    assert f"/toy.conll as {tmp_path}/data/toy/toy.conll" in str(caught.value)
    assert not any(path.is_file() for path in (tmp_path / "data").rglob("*"))


def test_an_edited_copy_is_not_overwritten(save):
    edited = save(b"corrected\tO\n", "data/toy/toy.conll")
    with pytest.raises(CorpusUnavailableError, match="move it away"):
        fetch_corpus("toy")
    assert edited.read_bytes() == b"corrected\tO\n"


def test_the_first_failure_ends_the_attempt(server):
    server.content = b""
    with pytest.raises(CorpusUnavailableError, match="the rest of its 57 files"):
        fetch_corpus("ucsc-pos")
    assert server.requests == 1


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


def test_a_busy_server_is_asked_again_when_it_says_but_within_a_bound(server, waits):
    server.failures = [(429, "7"), (503, "86400"), (500, None)]
    assert fetch_corpus("toy").tokens == [["visit", "Zorvia"]]
    assert waits == [7, 30, 2]


@pytest.mark.usefixtures("waits")
@pytest.mark.parametrize(("status", "n_requests"), [(429, 5), (502, 5), (403, 1)])
def test_a_lasting_failure_names_its_status(server, status, n_requests):
    server.failures = [(status, None)] * 9
    with pytest.raises(CorpusUnavailableError, match=f"HTTP {status} {http.HTTPStatus(status).phrase}"):
        fetch_corpus("toy")
    assert server.requests == n_requests


def test_an_absent_server_is_not_waited_for(monkeypatch, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        monkeypatch.setitem(CATALOGUE, "toy", dataclasses.replace(CATALOGUE["toy"], url=url))
        with pytest.raises(CorpusUnavailableError, match="ConnectionError"):
            fetch_corpus("toy")
    assert not waits


@pytest.mark.parametrize(("umask", "modes"), [(0o002, [0o775, 0o664]), (0o077, [0o700, 0o600])])
def test_a_download_honours_the_umask(tmp_path, umask, modes):
    usual = os.umask(umask)
    try:
        fetch_corpus("toy")
    finally:
        os.umask(usual)
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("data/toy", "data/toy/toy.conll")] == modes


def test_commands_take_catalogue_names(streamtag, tmp_path):
    assert "Licence" in streamtag("convert", "toy", "out.conll").err
    assert (tmp_path / "out.conll").read_bytes() == CONTENT + b"\n"
    assert "out.conll has 1 that are also in toy" in streamtag("inspect", "toy", "out.conll").out


def test_names():
    assert "model-labelled" in CATALOGUE["sample"].credit
    assert fetch_corpus("sample").scheme == "IOB2"
    with pytest.raises(StreamtagError, match="the names are multiner-si"):
        fetch_corpus("multiner")


@pytest.mark.parametrize(
    ("name", "counts"), [("multiner-si", (3836, 3782, 96_102, 9, 85)), ("ucsc-pos", (5063, 4665, 90_395, 33, 235))]
)
def test_published_counts(corpora, name, counts):
    corpus = fetch_corpus(name, mirrors=[corpora])
    distinct, labels = set(map(tuple, corpus.tokens)), set().union(*corpus.labels)
    assert (len(corpus), len(distinct), sum(map(len, corpus.tokens)), len(labels), corpus.repairs.total()) == counts
