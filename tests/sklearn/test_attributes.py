import sys
from collections import OrderedDict

import msgpack
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pipeline.features import key_of
from pipeline.sklearn.attributes import _unpacked, of_fields, of_plain_items

BITS = (5, 7, 8, 15, 16, 31, 32, 63, 64)  # at which msgpack changes its form for an integer
EDGES = [sign * 2**bits + offset for sign in (1, -1) for bits in BITS for offset in (-1, 0)]
texts = st.lists(st.integers(0, sys.maxunicode).map(chr), max_size=5).map("".join)


def key(name):
    """The hash that pickles hold, in Python's own integers."""
    state = key_of("attribute")
    for character in name.replace("\0", "\ufffd"):
        state = (state ^ ord(character)) * 0x9E3779B97F4A7C15 % 2**64
        state ^= state >> 32
    return state


@given(st.dictionaries(texts, texts | st.booleans() | st.integers() | st.floats(allow_nan=False)))
@example({"\0\x7f\x80\u07ff\u0800\uffff\U00010000\U0010ffff": "\ud83d\ude00\udc80"})
@example({"a" * length: "ක" * length for length in (31, 32, 255, 256, 2**16)})
@example({str(number): number for number in EDGES})
@example({np.str_("a"): np.str_("b"), "c": np.float32(0.5), "d": np.int64(-3), "e": np.True_})
def test_names_are_hashed_by_code_point_and_numbers_are_read_whole(item):
    keys = [key(f"{field}:{value}" if isinstance(value, str) else field) for field, value in item.items()]
    values = [1.0 if isinstance(value, str) else float(value) for value in item.values()]
    for attributes in of_plain_items([item]), of_fields(list(item), list(item.values())):
        assert (attributes.keys.tolist(), attributes.values.tolist()) == (keys, values)


@pytest.mark.parametrize("length", [0, 15, 16, 2**16])
def test_items_of_any_length_are_read(length):
    names = list(map(str, range(length)))
    keys = of_plain_items([names, {}, dict.fromkeys(names, 2), *[[]] * length]).keys.reshape(2, -1)
    assert keys[0].tolist() == keys[1].tolist()
    assert keys[0, -3:].tolist() == list(map(key, names[-3:]))


def test_skipping_zeros_leaves_all_else():
    items = [{"a": False, "b": "", "c": 0}, {"a": 0}, ["a", "\0"], {"a": True, "b": 0, "c": -0.5}]
    starts, keys, values = of_plain_items(items, skips_zeros=True)
    assert (starts.tolist(), values.tolist()) == ([0, 1, 1, 3, 5], [1, 1, 1, 1, -0.5])
    assert keys.tolist() == list(map(key, ["b:", "a", "\0", "a", "c"]))


def test_anything_else_is_left_to_the_caller_and_no_reference_is_kept():
    class Text(str):
        __slots__ = ()

    endless = []
    endless.append(endless)
    for odd in None, b"x", bytearray(), 1j, (), [], {}, Text("x"), endless, msgpack.ExtType(1, b"x"):
        assert of_plain_items([{"a": 1, "b": odd}]) is None
        assert of_plain_items([["a", odd]]) is None
    for odd in "a", ("a",), {"a"}, 1, None, OrderedDict(a=1):
        assert of_plain_items([{}, odd]) is None
    before = sys.getrefcount(endless)
    of_plain_items([endless])
    assert sys.getrefcount(endless) == before


@given(st.binary(max_size=4), st.integers(0, 40), st.integers(0, 5))
def test_a_message_that_is_cut_short_or_damaged_is_not_read_past_its_end(damage, place, n_items):
    """Another thread may change the items while they are packed. The tests' kernels check their bounds."""
    message = msgpack.packb([{"word": "ක", "n": -300, "x": 0.5}, ["a"]])
    assert _unpacked(message[:place] + damage, 9) is None
    assert _unpacked(message[:place] + damage, 9, skips_zeros=True) is None
    assert (_unpacked(message, n_items) is not None) == (n_items == 2)
