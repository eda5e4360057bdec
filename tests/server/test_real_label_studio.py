"""Opt-in: set STREAMTAG_LABEL_STUDIO to the `label-studio` program of an environment of its own."""

import json
import os
import socket
import subprocess

import httpx
import pytest

from benchmarks.support.serving import Server, until
from pipeline.corpus import read_corpus

PROGRAM = os.environ.get("STREAMTAG_LABEL_STUDIO")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="set STREAMTAG_LABEL_STUDIO to try a real Label Studio")

KEY, TOKEN = "0123456789abcdef", "correct-horse"
CONFIG = """<View>
  <Labels name="label" toName="text"><Label value="LOC"/><Label value="ORG"/><Label value="DRUG"/></Labels>
  <Text name="text" value="$text"/>
</View>"""
SETTINGS = {
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studio")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    account = ["--username", "test@example.org", "--password", KEY, "--user-token", KEY, "--enable-legacy-api-token"]
    place = ["--data-dir", folder, "--internal-host", "127.0.0.1", "--port", str(port)]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **SETTINGS}
    log = folder / "studio.log"
    with log.open("wb") as out:
        command = [PROGRAM, "start", "--no-browser", *account, *place]
        process = subprocess.Popen(command, env=environment, cwd=folder, stdout=out, stderr=out)
    headers = {"Authorization": f"Token {KEY}"}
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}/api", headers=headers, timeout=120, trust_env=False)

    def is_up():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def call(method, path, body=None):
        response = client.request(method, path, json=body)
        assert response.is_success, response.text
        return response.content and response.json()

    try:
        until(is_up, 900)
        yield call
    finally:
        process.kill()
        process.wait()


def regions(prediction):
    return [(region["value"]["text"], *region["value"]["labels"]) for region in prediction["result"]]


@pytest.mark.parametrize("token", [None, TOKEN])
def test_the_whole_loop(studio, streamtag, model, tmp_path, token):
    store, tasks = tmp_path / "ner.model.annotations", tmp_path / "tasks.json"
    with Server(model, token) as server:
        project = studio("POST", "/projects/", {"title": "Drugs", "label_config": CONFIG})["id"]
        url = f"http://{f'streamtag:{token}@' if token else ''}127.0.0.1:{server.port}"
        assert studio("POST", "/ml/", {"project": project, "title": "Streamtag", "url": url})["state"] == "CO"
        texts = ["take flurbex and visit Zorvia", "take flurbex", "Quibco hired"]
        studio("POST", f"/projects/{project}/import", [{"text": text} for text in texts])

        first = studio("GET", f"/projects/{project}/next/")
        [before] = first["predictions"]
        assert ("Zorvia", "LOC") in regions(before)
        assert ("flurbex", "DRUG") not in regions(before)
        value = {"start": 5, "end": 12, "text": "flurbex", "labels": ["DRUG"]}
        result = [before["result"][-1], {"from_name": "label", "to_name": "text", "type": "labels", "value": value}]
        annotation = studio("POST", f"/tasks/{first['id']}/annotations/", {"result": result})["id"]
        assert server.caught_up()["sentences_learnt"] == 9 + 1
        second = studio("GET", f"/projects/{project}/next/")
        [after] = second["predictions"]
        assert regions(after) == [("flurbex", "DRUG")]
        assert after["model_version"] != before["model_version"]

        studio("PATCH", f"/annotations/{annotation}/", {"result": result[1:]})
        assert read_corpus(store).labels == [["O", "B-DRUG", "O", "O", "O"]]
        chosen = {"selectedItems": {"all": False, "included": [second["id"]]}}
        studio(
            "POST",
            f"/dm/actions?project={project}&id=predictions_to_annotations",
            chosen | {"model_version": after["model_version"]},
        )
        studio("DELETE", f"/annotations/{annotation}/")
        assert read_corpus(store).tokens == [["take", "flurbex"]]
        studio("POST", f"/tasks/{first['id']}/annotations/", {"result": result})
        studio("DELETE", f"/tasks/{second['id']}/")
        assert read_corpus(store).tokens == [texts[0].split()]

        (tmp_path / "pool.txt").write_text("😀 we visit Zorvia\n")
        streamtag("suggest", model, tmp_path / "pool.txt", "--to", "label-studio", "-o", tasks)
        imported = studio("POST", f"/projects/{project}/import", json.loads(tasks.read_text()))
        assert (imported["task_count"], imported["prediction_count"]) == (1, 1)
    assert not any(secret in server.log.read_text() for secret in (TOKEN, KEY, "flurbex", "Traceback"))
