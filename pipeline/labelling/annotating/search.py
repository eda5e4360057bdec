"""Finding an annotator's earlier answers."""

from collections.abc import Callable, Iterator
from itertools import islice

from pipeline.labelling.annotating import records
from pipeline.labelling.annotating.records import Answer, Item
from pipeline.labelling.annotating.views import Json, answer_view
from pipeline.labelling.store import Store
from pipeline.labelling.text_search import pattern_for, searchable

PAGE_LENGTH = 50
READ_TOGETHER = 500


def history(store: Store, annotator: str, search: str = "", before: int | None = None) -> Json:
    """Return a page of answers, newest first. `before` is the `more_before` of the page before."""
    matches = _matcher(search)
    matching = (pair for pair in _newest_first(store, annotator, before) if matches(*pair))
    found = list(islice(matching, PAGE_LENGTH + 1))
    page = found[:PAGE_LENGTH]
    more_before = page[-1][1].number if len(found) > len(page) else None
    return {"answers": [answer_view(item, answer) for item, answer in page], "more_before": more_before}


def _newest_first(store: Store, annotator: str, before: int | None) -> Iterator[tuple[Item, Answer]]:
    """Read a few at a time, since nothing can be stored while a read goes on."""
    own = "SELECT number FROM answers WHERE annotator = ? AND state != 'open' AND number < coalesce(?, number + 1)"
    condition = f"number IN ({own} ORDER BY number DESC LIMIT {READ_TOGETHER})"
    while True:
        with store.transaction() as db:
            answers = records.answers(db, condition, annotator, before)
            items = records.items(db, f"key IN (SELECT key FROM answers WHERE {condition})", annotator, before)
        if not answers:
            return
        yield from ((items[answer.key], answer) for answer in reversed(answers))
        before = answers[0].number


def _matcher(search: str) -> Callable[[Item, Answer], bool]:
    wanted = searchable(search).strip()
    if not wanted:
        return lambda *_: True
    pattern = pattern_for(wanted)

    def matches(item: Item, answer: Answer) -> bool:
        texts = {" ".join(item.tokens), " ".join(answer.tokens)}  # a word may have been split or joined
        return wanted in _names_in(item, answer) or any(pattern.search(searchable(text)) for text in texts)

    return matches


def _names_in(item: Item, answer: Answer) -> set[str]:
    """Return its state, its side, its types or tags, and ? if it has an unsure token."""
    names = {"?" if label is None else label.removeprefix("B-") for label in answer.labels or ()} - {"O"}
    side = "test" if item.is_test else "training"
    return {searchable(name) for name in (*names, answer.state, side)}
