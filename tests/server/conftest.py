import pytest
from fastapi.testclient import TestClient

from pipeline.learners import load
from pipeline.server.app import create_app
from pipeline.server.live import LiveModel, Served
from pipeline.server.worker import Worker


@pytest.fixture
def model(ner_model):
    return ner_model


class Rig(TestClient):
    """The real application and worker in one process, with the worker stepped by hand."""

    def __init__(self, model, token=None, max_bytes=2**20, crashes=0):
        self.model, self.store = model, model.with_suffix(".annotations")
        self.live = LiveModel(model, self.store)
        self.worker = Worker(model, self.live.store, self._publish, crashes)
        self.settle()
        super().__init__(create_app(self.live, token, max_bytes), base_url="http://127.0.0.1:9090")

    def _publish(self, version, tagger):
        self.live.served = Served(version, tagger.from_state(tagger.state(for_tagging=True)))

    def settle(self):
        while self.worker.step():
            pass

    def learn(self, id, words, labels):
        return self.post("/learn", json={"id": id, "tokens": words.split(), "tags": labels.split()})

    def rehearsed(self):
        return {" ".join(each.tokens): list(each.labels) for each in load(self.model).trainer.rehearsal.examples}


@pytest.fixture
def serving():
    return Rig


@pytest.fixture
def rig(model):
    return Rig(model)
