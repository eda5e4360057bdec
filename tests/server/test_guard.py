import json
import socket

import pytest

from pipeline.server import app

BODY = {"tokens": ["take", "flurbex"], "tags": ["O", "B-DRUG"]}
TOKEN = "correct-horse"


@pytest.fixture
def no_sockets(monkeypatch):
    """Record what would have been bound, and bind nothing."""
    asked = []

    def record(address, **_):
        asked.append(address)
        raise OSError("not bound")

    monkeypatch.setattr(socket, "create_server", record)
    monkeypatch.delenv("STREAMTAG_TOKEN", raising=False)
    return asked


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example.org"])
def test_other_addresses_need_a_token(streamtag, model, no_sockets, host):
    for token in ([], ["--token", ""], ["--token", "short"]):
        outcome = streamtag("serve", model, "--host", host, *token)
        assert outcome.code == 1
        assert "token" in outcome.err.lower()
    assert no_sockets == []


def test_loopback_is_the_default(streamtag, model, no_sockets):
    streamtag("serve", model)
    assert no_sockets == [("127.0.0.1", 9090)]


def test_a_mistyped_model_is_not_created(streamtag, tmp_path):
    assert "--learner" in streamtag("serve", tmp_path / "typo.model", "--port", 0).err
    assert list(tmp_path.iterdir()) == []


def test_another_file_is_never_taken_for_the_store(streamtag, model):
    content = model.read_bytes()
    assert "store" in streamtag("serve", model, "--port", 0, "--store", model).err
    assert model.read_bytes() == content


def test_every_route_needs_the_token(model, serving, capsys):
    rig = serving(model, TOKEN)
    for header in ["", "Bearer ", "Bearer wrong", "Basic !!", "Basic eA==", TOKEN]:
        headers = {"Authorization": header}
        assert {rig.post(path, json=BODY, headers=headers).status_code for path in ("/learn", "/webhook")} == {401}
        assert {rig.get(path, headers=headers).status_code for path in ("/health", "/openapi.json")} == {401}
    assert rig.get("/health", auth=("anyone", TOKEN)).json()["pending"] == 0
    assert rig.post("/learn", json=BODY, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert TOKEN not in capsys.readouterr().err


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:8080"}, 403),
        ({"Origin": "http://127.0.0.1:9090"}, 403),
        ({"Host": "rebound.example.org:9090"}, 403),
        ({"Host": "127.0.0.1.example.org"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": ""}, 415),
    ],
)
def test_a_web_page_cannot_teach(rig, headers, status):
    for path in ("/learn", "/webhook"):
        response = rig.post(path, content=json.dumps(BODY), headers={"Content-Type": "application/json"} | headers)
        assert response.status_code == status
    assert rig.get("/health").json()["pending"] == 0


def test_only_our_own_page_may_tag(rig):
    def status(**headers):
        return rig.post("/tag", json={"text": "x"}, headers=headers).status_code

    assert status(Origin="http://127.0.0.1:9090") == status(Host="[::1]:9090") == status(Host="localhost") == 200
    assert status(Origin="https://example.org") == 403
    assert status(Origin="http://rebound.example.org", Host="rebound.example.org") == 403
    preflight = rig.options("/learn", headers={"Origin": "https://example.org"})
    assert "access-control-allow-origin" not in preflight.headers


def test_bodies_are_limited_with_or_without_a_length(model, serving):
    rig, headers = serving(model, max_bytes=100), {"Content-Type": "application/json"}
    for size, status in [(100, 200), (101, 413)]:
        body = b'{"text": "x"}'.ljust(size)
        assert rig.post("/tag", content=body, headers=headers).status_code == status
        assert rig.post("/tag", content=iter([body[:60], body[60:]]), headers=headers).status_code == status


def test_a_fault_is_logged_without_the_body(rig, monkeypatch, capsys):
    monkeypatch.setattr(app, "tag_response", lambda _, body: int(body.text))
    assert rig.post("/tag", json={"text": "secret"}).status_code == 500
    log = capsys.readouterr().err
    assert "ValueError" in log
    assert "secret" not in log
