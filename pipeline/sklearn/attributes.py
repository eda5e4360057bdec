"""Hashing the attributes of plain dictionaries and lists, with no Python loop over them.

Going over them in Python, even with `map` and `join`, costs several times what tagging does. So msgpack writes
them as bytes, and a kernel reads those. The format is at https://github.com/msgpack/msgpack/blob/master/spec.md.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgpack
import numpy as np

from pipeline.compiled import borrowed, inline, kernel
from pipeline.features import key_of
from pipeline.features.hashing import extend

NUMBERS = (bool, float, int, np.bool_, np.int32, np.int64, np.float32, np.float64)
TEXTS = (str, np.str_)

_SEED, _COLON, _REPLACEMENT = np.uint64(key_of("attribute")), ord(":"), 0xFFFD
_OTHER, _MAP, _ARRAY, _TEXT, _UNSIGNED, _SIGNED, _FLOAT = range(7)

# A value's first byte gives its kind, and its argument or the width of the argument that follows.
# The argument is a number itself, or the length of anything else.
_FORMATS = np.zeros(256, [("kind", np.int8), ("argument", np.int8), ("width", np.int8)])
_FORMATS[0x00:0x80] = [(_UNSIGNED, number, 0) for number in range(128)]
_FORMATS[0x80:0x90] = [(_MAP, length, 0) for length in range(16)]
_FORMATS[0x90:0xA0] = [(_ARRAY, length, 0) for length in range(16)]
_FORMATS[0xA0:0xC0] = [(_TEXT, length, 0) for length in range(32)]
_FORMATS[0xC2:0xC4] = [(_UNSIGNED, boolean, 0) for boolean in (False, True)]
_FORMATS[0xCB] = (_FLOAT, 0, 8)
_FORMATS[0xCC:0xD0] = [(_UNSIGNED, 0, width) for width in (1, 2, 4, 8)]
_FORMATS[0xD0:0xD4] = [(_SIGNED, 0, width) for width in (1, 2, 4, 8)]
_FORMATS[0xD9:0xDC] = [(_TEXT, 0, width) for width in (1, 2, 4)]
_FORMATS[0xDC:0xDE] = [(_ARRAY, 0, width) for width in (2, 4)]
_FORMATS[0xDE:0xE0] = [(_MAP, 0, width) for width in (2, 4)]
_FORMATS[0xE0:] = [(_SIGNED, number, 0) for number in range(-32, 0)]


class Attributes(NamedTuple):
    starts: np.ndarray  # (items + 1,)
    keys: np.ndarray  # hashes of the names
    values: np.ndarray  # read as float64; infinite for an integer too large for that


def of_plain_items(items: list[Any], *, skips_zeros: bool = False) -> Attributes | None:
    """Read dictionaries of `TEXTS` and `NUMBERS`, and lists of `TEXTS`. Return None if there is anything else.

    With `skips_zeros`, a field that is False or 0 may be left out.
    """
    try:
        return _unpacked(_packed(items), len(items), skips_zeros=skips_zeros)
    except (TypeError, ValueError):  # another type, or nesting without end
        return None


def of_fields(fields: list[str], given: list[Any]) -> Attributes:
    """Read fields with one of `TEXTS` or `NUMBERS` given for each.

    They are written as one item. No dictionary can repeat a field, so they are packed as a list and renamed a map.
    """
    in_turn = fields * 2
    in_turn[::2], in_turn[1::2] = fields, given
    headers = msgpack.Packer()
    contents = _packed(in_turn).removeprefix(headers.pack_array_header(len(in_turn)))
    attributes = _unpacked(headers.pack_array_header(1) + headers.pack_map_header(len(fields)) + contents, 1)
    assert attributes
    return attributes


def as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


def _packed(values: list[Any]) -> bytes:
    pack: Callable[..., bytes] = partial(msgpack.packb, values, strict_types=True, default=_builtin)
    try:
        return pack()
    except UnicodeEncodeError:
        return pack(unicode_errors="surrogatepass")  # which takes twice as long


def _builtin(value: Any) -> str | float:
    """Convert what msgpack does not take: numpy's scalars, and integers of more than 64 bits."""
    if type(value) in NUMBERS:
        return as_float(value)
    if type(value) in TEXTS:
        return str.__str__(value)
    raise TypeError(type(value))


def _unpacked(message: bytes, n_items: int, *, skips_zeros: bool = False) -> Attributes | None:
    room = len(message)  # an attribute takes at least a byte. Counting them first would take a pass over the items
    starts, keys, values = np.zeros(n_items + 1, np.int64), np.empty(room, np.uint64), np.empty(room)
    if not _read_items(np.frombuffer(message, np.uint8), skips_zeros, starts, keys, values):
        return None
    return Attributes(starts, keys[: starts[-1]].copy(), values[: starts[-1]])


@kernel
def _read_items(
    message: np.ndarray, skips_zeros: bool, starts: np.ndarray, keys: np.ndarray, values: np.ndarray
) -> bool:
    """Return whether the message held just these many items, all plain. No bytes can lead it out of bounds."""
    message, starts, keys, values = borrowed((message, starts, keys, values))
    place, n = _header(message, 0)[2], 0
    for i in range(1, len(starts)):
        item_kind, n_fields, place = _header(message, place)
        if item_kind not in (_MAP, _ARRAY) or n + n_fields > len(keys):
            return False
        for _ in range(n_fields):
            kind, length, place = _header(message, place)
            if kind != _TEXT:
                return False
            if skips_zeros and item_kind == _MAP and place + length < len(message):
                kind, argument, after = _header(message, place + length)
                if kind == _UNSIGNED and argument == 0:
                    place = after
                    continue
            key, place = _hashed(_SEED, message, place, length)
            value = 1.0
            if item_kind == _MAP:
                kind, argument, place = _header(message, place)
                if kind == _TEXT:
                    key, place = _hashed(extend(key, _COLON), message, place, argument)
                elif kind in (_UNSIGNED, _SIGNED, _FLOAT):
                    value = _number(kind, argument)
                else:
                    return False
            keys[np.uint64(n)], values[np.uint64(n)] = key, value
            n += 1
        starts[i] = n
    return place == len(message)


@inline
def _header(message: np.ndarray, place: int) -> tuple[int, int, int]:
    """Return the kind and the argument of the value at a place, and the place after them."""
    if place >= len(message):
        return _OTHER, 0, place
    form = _FORMATS[message[np.uint64(place)]]
    argument = int(form.argument)
    if not form.width:
        return form.kind, argument, place + 1
    for byte in message[place + 1 : place + 1 + form.width]:
        argument = (argument << 8) | byte
    if form.kind == _SIGNED:
        spare_bits = 64 - 8 * form.width
        argument = (argument << spare_bits) >> spare_bits  # spreads the sign
    return form.kind, argument, place + 1 + form.width


@inline
def _number(kind: int, argument: int) -> float:
    if kind == _FLOAT:
        return np.int64(argument).view(np.float64)
    return np.float64(np.uint64(argument)) if kind == _UNSIGNED else np.float64(argument)


@inline
def _hashed(state: np.uint64, message: np.ndarray, place: int, length: int) -> tuple[np.uint64, int]:
    """Extend a hash by the code points of some UTF-8, with U+FFFD for NUL as in pickles. Also return their end."""
    code, n_more = 0, 0
    for i in range(np.uint64(place), np.uint64(min(place + length, len(message)))):
        byte = message[i]
        if byte < 0x80:  # a whole character
            state = extend(state, byte or _REPLACEMENT)
        elif byte >= 0xC0:  # the first byte of several
            n_more = 1 + (byte >= 0xE0) + (byte >= 0xF0)
            code = byte & (0x3F >> n_more)
        else:
            code = (code << 6) | (byte & 0x3F)
            n_more -= 1
            if not n_more:
                state = extend(state, code)
    return state, place + length
