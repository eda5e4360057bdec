"""The time that each route of the labelling page takes, on a real server whose project has so many answers."""

from collections import deque
from functools import partial
from itertools import chain, islice
from pathlib import Path

from benchmarks.harness import seconds
from benchmarks.support.annotator import Gold, open_project
from benchmarks.support.serving import Client, Server
from pipeline.corpus import Corpus

REPEATS = 15
ASKER = {"annotator": "Ama"}


def route_seconds(corpus: Corpus, n_answers: int, folder: Path) -> dict[str, float]:
    """The pool is `corpus`, which has plain tags."""
    gold, model = Gold(corpus), folder / f"{n_answers}.model"
    pool, tags = gold.save_as_pool(folder / "pool.conll"), sorted(set(chain.from_iterable(corpus.labels)))
    deque(islice(gold.label_in(open_project(model, pool, tags, are_tags=True)), n_answers), 0)
    with Server(model, label=[pool]) as server:
        server.caught_up()
        shown = server.ask("/page/next", ASKER)["sentence"]

        def answer() -> None:
            shown.update(server.ask("/page/next", ASKER | {"answer": gold.answer_to(shown)})["sentence"])

        times = {"next": seconds(answer, REPEATS)}
        while shown["is_blind"]:  # which has no guess
            answer()
        server.caught_up()
        pinned = {"key": shown["key"], "tokens": shown["tokens"], "pins": [None] * len(shown["tokens"])}
        bodies = {"guess": pinned, "status": ASKER, "types": ASKER | {"name": "NEW"}, "history": ASKER}
        times |= {name: seconds(partial(server.ask, f"/page/{name}", body), REPEATS) for name, body in bodies.items()}
        search = ASKER | {"search": "no such words"}
        times["history, searching all"] = seconds(partial(server.ask, "/page/history", search), REPEATS)
        for name in "progress", "review":  # once, since the answer is then kept
            times[name] = seconds(partial(server.ask, f"/page/{name}"))
        times["target"] = seconds(partial(server.ask, "/page/target", {"target": 0.95}), 3)
        for format in "conll", "csv", "xlsx":
            name = f"download/training.{format}"
            times[name] = seconds(partial(Client(server.port).send, f"/page/{name}"))
    return times
