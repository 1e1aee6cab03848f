import collections
import enum
import pickle

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shmcons.handles.values import MAX_DEPTH, decode, encode

TEXT = st.text(st.characters(exclude_categories=()))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12)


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
