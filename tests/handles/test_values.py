import collections
import enum
import pickle
from functools import reduce

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shmcons import BlockError
from shmcons.handles.values import MAX_DEPTH, decode, encode

TEXT = st.text(st.characters(exclude_categories=()))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12)


@pytest.mark.slow
@given(JSON | st.binary())
@example(-0.0)
@example(1.0)
@example(True)
@example("")
@example(b"")
@example("12")
@example(-(2**200))
@example("\ud83d\ude00")
@example(["\ud83d\ude00", {"\udc80": 1e308}])
def test_a_value_comes_back_equal_and_of_the_same_types(value):
    back = decode(encode(value))
    assert back == value
    assert ascii(back) == ascii(value)  # which tells 1 from 1.0 and True, at any depth


class Colour(enum.IntEnum):
    RED = 1


class Text(str):
    pass


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ((1, 2), "tuple"),
        ([{"a": (1,)}], "tuple"),
        ({1: "a"}, "keys"),
        ({Text("a"): 1}, "keys"),
        ({1}, "set"),
        (bytearray(b"a"), "bytearray"),
        ([b"a"], "bytes"),
        (Colour.RED, "Colour"),
        (Text("a"), "Text"),
        (collections.OrderedDict(), "OrderedDict"),
    ],
)
def test_a_type_that_would_change_is_refused(value, cause):
    with pytest.raises(TypeError, match=cause):
        encode(value)


@pytest.mark.parametrize("value", [float("nan"), [float("inf")], {"a": float("-inf")}])
def test_a_number_that_json_lacks_is_refused(value):
    with pytest.raises(ValueError, match="finite"):
        encode(value)


def test_nesting_is_limited_and_a_cycle_is_refused():
    deep, cycle = [], []
    for _ in range(MAX_DEPTH - 1):
        deep = [deep]
    cycle.append(cycle)
    assert decode(encode(deep)) == deep
    for value in [deep], cycle:
        with pytest.raises(ValueError, match="nest"):
            encode(value)


def test_a_pickle_stays_bytes():
    data = pickle.dumps(print)
    assert decode(encode(data)) == data


@pytest.mark.parametrize(
    "leaf", [[], "x" * 1000, 10**1000, {"k" * 1000: None}], ids=lambda leaf: str(leaf)[:5]
)
def test_a_value_that_shares_its_parts_is_refused_without_being_spelled_out(leaf):
    endless = reduce(lambda part, _: [part, part], range(90), leaf)
    with pytest.raises(ValueError, match="more than 4,096 bytes"):
        encode(endless, 4096)


@pytest.mark.parametrize("value", [[], [1, -20, 10**30], {"": [[], {}, "", 0.5, None]}])
def test_a_value_of_exactly_max_bytes_fits(value):
    size = len(encode(value)) - 1
    assert decode(encode(value, size)) == value
    with pytest.raises(ValueError, match="max_bytes"):
        encode(value, size - 1)


@pytest.mark.parametrize("data", [b"", b"x1", b"s\xff", b"isecret", b"j[", b"j1e999"])
def test_bytes_that_no_value_gives_are_damage(data):
    with pytest.raises(BlockError, match="a value cannot be read"):
        decode(data)
