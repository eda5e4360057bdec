"""The real command on loopback."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.support.serving import Server, until
from pipeline.learners import load
from pipeline.learners.storage import locked


def teach(server, i):
    server.ask("/learn", {"id": i, "tokens": ["take", f"flurbex{i}"], "tags": ["O", f"B-DRUG{i}"]})


def workers(server):
    files = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    return [int(pid) for file in files for pid in file.read_text().split()]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="finds the worker through /proc")
def test_kills_lose_nothing_and_tagging_goes_on(model):
    with Server(model) as server:
        teach(server, 0)
        server.caught_up()
        with locked(model):  # as a long `streamtag learn` would
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(teach, [server] * 8, range(1, 9)))
            assert server.ask("/tag", {"text": "take flurbex0"})["tags"] == [["O", "B-DRUG0"]]
            assert server.ask("/health")["pending"] == 8
            [worker] = workers(server)
            server.kill()
            until(lambda: has_ended(worker))

    with Server(model) as server:
        assert server.caught_up()["sentences_learnt"] == 9 + 9
        os.kill(*workers(server), signal.SIGKILL)
        teach(server, 9)
        answers = {}
        while server.ask("/health")["pending"]:
            answer = server.ask("/tag", {"text": "take flurbex9"})
            assert answers.setdefault(answer["model_version"], answer) == answer
        assert server.ask("/tag", {"text": "take flurbex9"})["tags"] == [["O", "B-DRUG9"]]
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 0
    assert load(model).sentences_seen == 9 + 10
    assert "flurbex" not in server.log.read_text()
    assert "Traceback" not in server.log.read_text()


def test_ctrl_c_with_a_request_half_sent_prints_no_traceback(model):
    with Server(model) as server, socket.create_connection(("127.0.0.1", server.port)) as client:
        client.send(
            b"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{"
        )
        server.ask("/health")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(120) == 0
        assert client.recv(99).startswith(b"HTTP/1.1 503")
    assert "Traceback" not in server.log.read_text()
