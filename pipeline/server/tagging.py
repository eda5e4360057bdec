"""The answer to /tag, made a block at a time so that a large body takes little memory."""

import zlib
from collections.abc import Iterable, Iterator

from fastapi.responses import Response, StreamingResponse
from pydantic_core import to_json

from pipeline.corpus import Sentence
from pipeline.corpus.blocks import in_blocks
from pipeline.labelling.records import tagged_record
from pipeline.server.bodies import TagBody
from pipeline.server.live import Served

BLOCK_TOKENS = 10_000  # few enough that no one call keeps other requests waiting
PLAIN_BLOCKS = 20  # an answer is many times the size of its text, so its later blocks wait compressed
_JSON = "application/json"


def tag_response(served: Served, body: TagBody) -> Response:
    """All is tagged before anything is sent, so that a refusal is never part of a success."""
    head = b'{"model_version":' + to_json(served.version.name)
    lists: dict[str, list[bytes]] = {"tags": [], "sentences": []} if body.details else {"tags": []}
    for number, block in enumerate(_blocks(body.read(served.tagger.split_text))):
        for parts, items in zip(lists.values(), _answer(served, block, body.details), strict=True):
            content = (b"," if number else b"") + to_json(items)[1:-1]
            parts.append(content if number < PLAIN_BLOCKS else zlib.compress(content, level=1))
    if len(lists["tags"]) <= 1:
        return Response(b"".join(_chunks(head, lists)), media_type=_JSON)
    return StreamingResponse(_chunks(head, lists), media_type=_JSON)


def _blocks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    return in_blocks(sentences, lambda sentence: len(sentence.tokens) + 1, BLOCK_TOKENS)


def _answer(served: Served, block: list[Sentence], details: bool) -> list[list]:
    tokens = [sentence.tokens for sentence in block]
    if not details:
        return [served.tagger.predict_many(tokens)]
    records = list(map(tagged_record, block, served.tagger.predict_with_confidence(tokens)))
    return [[record["tags"] for record in records], records]


def _chunks(head: bytes, lists: dict[str, list[bytes]]) -> Iterator[bytes]:
    yield head
    for name, parts in lists.items():
        yield b',"%s":[' % name.encode()
        yield from parts[:PLAIN_BLOCKS]
        yield from map(zlib.decompress, parts[PLAIN_BLOCKS:])
        yield b"]"
    yield b"}"
