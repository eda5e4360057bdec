import pytest
from fastapi.testclient import TestClient

from pipeline.annotate.live import LiveModel, Served
from pipeline.annotate.server import create_app
from pipeline.annotate.worker import Worker
from pipeline.learners import load, make_tagger


@pytest.fixture
def model(tmp_path):
    tagger = make_tagger("crf")
    sentences = [["visit", "Zorvia"], ["Quibco", "hired"], ["we", "take", "tea", "."]]
    tagger.learn_many(sentences * 3, [["O", "B-LOC"], ["B-ORG", "O"], ["O"] * 4] * 3)
    tagger.save(tmp_path / "ner.model")
    return tmp_path / "ner.model"


@pytest.fixture
def pos_model(tmp_path):
    tagger = make_tagger("crf")
    tagger.learn_many([["dogs", "bark"]] * 3, [["NOUN", "VERB"]] * 3)
    tagger.save(tmp_path / "pos.model")
    return tmp_path / "pos.model"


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
        return {" ".join(tokens): list(labels) for tokens, labels, *_ in load(self.model).rehearsal.dump()}


@pytest.fixture
def serving():
    return Rig


@pytest.fixture
def rig(model):
    return Rig(model)
