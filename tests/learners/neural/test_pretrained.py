"""Word vectors from files, and Hugging Face encoders."""

import gzip
import json
import pickle
import shutil
import stat

import numpy as np
import pytest
import safetensors.torch
import torch

from pipeline import StreamtagError, load, make_tagger
from pipeline.features import Words
from pipeline.learners.neural import vectors as vectors_module
from pipeline.learners.neural.cache import OutputCache
from pipeline.learners.neural.encoder import Encoder, open_encoder
from pipeline.learners.neural.vectors import PretrainedVectors

A = (["visit", "Zorvia"], ["O", "B-LOC"])
C = (["take", "flurbex"], ["O", "B-DRUG"])
GLOVE = "cat 3 4 0\n. . . 0 1 0\nCat 0 0 2\ncat 9 9 9\ncafe\u0301 0 -5e-1 0\n# 1 0 0\n"
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMTAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    "content",
    [
        GLOVE.encode(),
        f"6 3\n{GLOVE}".replace("0\n", "0 \n").encode(),
        GLOVE.replace("\n", "\r\n").encode("utf-8-sig"),
        gzip.compress(f"6 3\n{GLOVE}\n".encode(), mtime=0),
    ],
    ids=["glove", "fasttext", "windows", "gzip"],
)
def test_vector_files_read_alike(content, tmp_path, monkeypatch):
    monkeypatch.setattr(vectors_module, "CHUNK_LINES", 2)
    (tmp_path / "vectors").write_bytes(content)
    words = Words([["cat", "Cat", "CAT", ". . .", "caf\u00e9", "#", "dog", "6"]])
    vectors, rows = PretrainedVectors(tmp_path / "vectors").read(words)
    expected = [[0.6, 0.8, 0], [0, 0, 1], [0.6, 0.8, 0], [0, 1, 0], [0, -1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(vectors[rows], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("content", "place"),
    [("a 1 2\nb 1\n", ":2"), ("a 1 2\n\nb 1 x\n", ":3"), ("a 1 nan\n", ":1"), ("a\nb\n", ":1"), ("", "")],
)
def test_a_bad_vector_file_is_refused_at_its_line(content, place, tmp_path, cache):
    (tmp_path / "bad.vec").write_text(content)
    with pytest.raises(StreamtagError, match=f"bad.vec{place}: expected a word"):
        PretrainedVectors(tmp_path / "bad.vec")
    assert not list(cache.iterdir())


@pytest.fixture
def with_vectors(tmp_path):
    (tmp_path / "words.vec").write_text("cat 1 0\ndog 1 .1\nruns 0 1\nsits .1 1\n")
    tagger = make_tagger("embedding-crf", vectors=tmp_path / "words.vec", embeddings=[])
    tagger.learn_many([["cat"], ["runs"]] * 200, [["NOUN"], ["VERB"]] * 200)
    tagger.save(tmp_path / "model")
    return tmp_path / "model"


def test_a_word_first_met_later_gets_its_vector(with_vectors):
    assert load(with_vectors).predict_many([["dog"], ["sits"]]) == [["NOUN"], ["VERB"]]


def test_moved_vectors_are_found_by_name_and_changed_ones_refused(with_vectors, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    moved = (tmp_path / "words.vec").rename(tmp_path / "elsewhere" / "words.vec")
    with pytest.raises(StreamtagError, match="no such file of vectors"):
        load(with_vectors)
    monkeypatch.chdir(moved.parent)
    assert load(with_vectors).predict_one(["dog"]) == ["NOUN"]
    moved.write_text("cat 0 1\n")
    with pytest.raises(StreamtagError, match="not the vectors"):
        load(with_vectors)


@pytest.fixture
def folder(tiny_encoder_options, tmp_path):
    return shutil.copytree(tiny_encoder_options["encoder"], tmp_path / "encoder")


def test_pieces_are_pooled_per_word_whatever_the_company(folder):
    from transformers import AutoModel, AutoTokenizer

    inputs = AutoTokenizer.from_pretrained(folder)("abc de", return_tensors="pt")
    pieces = AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True).hidden_states[2][0]
    outputs = Encoder(str(folder), 2, CPU).encode([["longer", "company"], ["abc", "", "de"]], {})
    torch.testing.assert_close(outputs[2:], torch.stack([pieces[1:4].mean(0), 0 * pieces[0], pieces[4:6].mean(0)]))


def test_a_long_sentence_is_windowed_not_cut(folder):
    encoder, words = Encoder(str(folder), None, CPU), ["abc"] * 50 + ["z" * 70, "end"]
    outputs, changed = encoder.encode([words, [*words[:-1], "fin"]], {}).chunk(2)
    assert len(outputs) == len(words)
    assert outputs.norm(dim=1).min() > 0.5
    assert not torch.allclose(outputs[-1], changed[-1], atol=0.01)


def test_a_frozen_encoder_reads_each_sentence_once_into_a_private_cache(folder, cache, monkeypatch):
    tagger = make_tagger("transformer-crf", encoder=str(folder))
    tagger.learn_one(*A)
    read, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda *given: read.extend(given[1]) or encode(*given))
    tagger.learn_one(*C)
    assert pickle.loads(pickle.dumps(tagger)).predict_many([A[0], C[0]]) == [A[1], C[1]]
    assert read == [C[0]]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.iterdir())] == [0o700, 0o600]


def test_the_cache_can_be_filled_ahead_and_quietly(folder, monkeypatch, capsys):
    tagger = make_tagger("transformer-crf", encoder=str(folder))
    assert tagger.fill_cache([])
    assert tagger.fill_cache([A[0], []])
    assert not make_tagger("bilstm-crf").fill_cache([A[0]])
    assert capsys.readouterr().err == ""
    monkeypatch.delattr(Encoder, "encode")
    tagger.learn_one(*A)
    assert tagger.predict_one(A[0]) == A[1]


def test_the_cache_keeps_what_was_used_last_within_its_cap(cache):
    outputs = OutputCache(0.25)
    for i in range(40):
        outputs.put({bytes([i]): bytes(20_000)})
        assert outputs.get([bytes([0])])
    assert (cache / "encoder-outputs.sqlite").stat().st_size <= 0.25 * 2**20
    assert outputs.get([bytes([1]), bytes([39])]).keys() == {bytes([39])}


@pytest.mark.parametrize("is_damaged", [False, True])
def test_tags_do_not_depend_on_the_cache(folder, cache, is_damaged):
    cached, uncached = (make_tagger("transformer-crf", encoder=str(folder), cache_megabytes=n) for n in (9, 0))
    uncached.learn_one(*A)
    assert not cache.exists()
    if is_damaged:
        cache.mkdir()
        (cache / "encoder-outputs.sqlite").write_bytes(b"rubbish" * 100)
    cached.learn_one(*A)
    assert cached.predict_proba_one(A[0]) == uncached.predict_proba_one(A[0])


def test_fine_tuning_resumes_exactly_and_leaves_the_shared_encoder_alone(folder, tmp_path):
    random_state = torch.get_rng_state()
    tagger = make_tagger("transformer-crf", encoder=str(folder), fine_tune=True, embeddings=[], linear=0)
    tagger.learn_one(*A)
    tagger.save(tmp_path / "model")
    resumed = load(tmp_path / "model")
    for each in (tagger, resumed):
        each.learn_one(*C)
    assert tagger.predict_proba_one(A[0]) == resumed.predict_proba_one(A[0])
    assert torch.equal(torch.get_rng_state(), random_state)
    shared, fresh = open_encoder(str(folder), None, CPU).tunable(), Encoder(str(folder), None, CPU).tunable()
    torch.testing.assert_close(shared, fresh, atol=0, rtol=0)
    moves = [(a - b).abs().max() for a, b in zip(tagger.network.embeddings[0].weights, fresh.values(), strict=True)]
    assert 0 < max(moves) < 50 * tagger.encoder_rate


def test_a_changed_encoder_is_refused(folder, tmp_path):
    tagger = make_tagger("transformer-crf", encoder=str(folder))
    tagger.learn_one(*A)
    tagger.save(tmp_path / "model")
    open_encoder.cache_clear()
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    safetensors.torch.save_file({name: value + 1 for name, value in weights.items()}, folder / "model.safetensors")
    with pytest.raises(StreamtagError, match="not the one that the model was trained with"):
        load(tmp_path / "model")


@pytest.mark.parametrize("name", ["pytorch_model.bin", "adapter_model.bin"])
def test_pickled_weights_are_refused_and_the_tagger_stays_untrained(folder, name):
    if name.startswith("adapter"):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"transformers_weights": name}))
    torch.save(safetensors.torch.load_file(folder / "model.safetensors"), folder / name)
    (folder / "model.safetensors").unlink()
    tagger = make_tagger("transformer-crf", encoder=str(folder))
    for _ in range(2):
        with pytest.raises(StreamtagError, match=r"cannot use the encoder .*safetensors"):
            tagger.learn_one(*A)
    assert tagger.predict_one(A[0]) == ["O", "O"]


def test_an_encoders_own_code_is_never_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(StreamtagError, match="cannot use the encoder"):
        make_tagger("transformer-crf", encoder=str(folder)).learn_one(*A)
    assert not (folder / "ran").exists()
