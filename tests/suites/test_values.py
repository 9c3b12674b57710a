"""Properties of the encoding in which values cross the sandbox's wall."""

import json
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.grading.suites.connection import Connection
from grader.grading.suites.connection import TestEnded as Ended
from grader.guest.wire import values
from grader.guest.wire.message import Message

KEYS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.tuples(inner, inner) | st.frozensets(inner, max_size=3),
    max_leaves=4,
)
VALUES = st.recursive(
    KEYS | st.binary(max_size=5) | st.sets(KEYS, max_size=3),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)
TAGS = "scalar array generator complex bytes slice tuple set frozenset dict handle"
WORDS = (
    f"{TAGS} number contents default type file line state bit_generator PCG64 <f8 |b1 |O <U0 <i8"
)
NOISE = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "AAAAAAAAAAA=", *WORDS.split()]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=3)
    ),
    max_leaves=12,
)
SIZES = st.lists(st.integers() | st.floats() | st.none() | st.integers(-1, 2), max_size=3)
TAGGED = st.one_of(
    st.fixed_dictionaries({"array": st.tuples(NOISE, SIZES, NOISE)}),
    st.fixed_dictionaries({"array": st.tuples(st.text("<|fibUSO0189"), SIZES, st.just("A" * 32))}),
    st.fixed_dictionaries({"scalar": st.tuples(st.text("<|fibu0148"), NOISE)}),
    st.dictionaries(st.sampled_from(TAGS.split()), NOISE, min_size=1, max_size=1),
)


def round_trip(value):
    text = json.dumps(values.encode(value, lambda _: None))
    return values.decode(json.loads(text), lambda _: None)


@given(VALUES)
def test_a_value_arrives_as_it_left(value):
    arrived = round_trip(value)
    assert (arrived, type(arrived)) == (value, type(value))


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_side=0)
    )
)
def test_an_array_keeps_its_type_shape_and_bytes(array):
    arrived = round_trip(array.T)
    assert (arrived.dtype, arrived.shape) == (array.dtype, array.T.shape)
    assert arrived.tobytes() == array.T.tobytes()


@given(VALUES, VALUES)
def test_refilling_gives_the_source(target, source):
    assert values.refill(target, source) == source


@settings(max_examples=500)
@given(NOISE | TAGGED, NOISE | NOISE.map(lambda change: [[1, change]]), NOISE)
def test_any_reply_gives_a_value_an_error_or_a_crash(result, changes, error):
    fields = json.loads(json.dumps({"result": result, "changes": changes, "error": error}))
    reply = Message(fields | {"seconds": 0, "bytes": 0})
    connection = Connection(lambda *_: reply, Message(), ["file"], seconds=1)
    try:
        with suppress(Ended):
            connection.perform("len", [0, {"key": [np.zeros(1)]}])
    except Exception as raised:
        assert isinstance(error, dict), raised
        assert raised.__cause__.code == "crash"
    assert connection.ended_by is None or connection.ended_by.code == "crash"
