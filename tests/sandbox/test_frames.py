import io
import json
import pickle
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.checks.load_info import LoadInfo
from grader.guest.wire.frames import MAGIC, PREFIX, BadFrame, Frame, Kind, read_frame, write_frame
from grader.guest.wire.message import Message
from grader.guest.wire.packing import DTYPES, TWO_BITS, pack, unpack
from grader.sandbox.failures import MAX_TEXT, AgentFailure, location_in

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)
SHAPES = st.lists(st.integers(-2, 9) | st.integers(0, 2**32), max_size=3)
ARRAYS = arrays.arrays(
    st.sampled_from(list(DTYPES.values())), arrays.array_shapes(min_dims=0, min_side=0)
)
ACTIONS = st.lists(st.integers(0, 3)).map(lambda actions: np.array(actions, np.uint8))
MESSAGES = st.builds(
    Message,
    st.dictionaries(st.text(), JSON, max_size=3),
    st.dictionaries(st.text(), ARRAYS | ACTIONS | ARRAYS.map(np.transpose), max_size=3),
)


def encoded(message):
    stream = io.BytesIO()
    text, parts = pack(message)
    write_frame(stream, Frame(Kind.REPLY, 1, 0.5, text), parts)
    return stream.getvalue()


def decoded(data):
    frame = read_frame(io.BytesIO(data))
    return frame and unpack(frame)


@given(MESSAGES)
def test_a_message_survives_the_stream(message):
    copy = decoded(encoded(message))
    assert copy.fields == message.fields
    assert list(copy.arrays) == list(message.arrays)
    for name, array in copy.arrays.items():
        np.testing.assert_array_equal(array, message.arrays[name], strict=True)
        assert array.flags.aligned and array.flags.writeable


@given(MESSAGES, st.data())
def test_a_frame_cut_anywhere_is_refused(message, data):
    whole = encoded(message)
    with pytest.raises(BadFrame):
        decoded(whole[: data.draw(st.integers(1, len(whole) - 1))])


@given(MESSAGES, st.lists(st.tuples(st.integers(0), st.integers(0, 255)), max_size=4))
def test_damaged_bytes_give_a_message_or_a_refusal(message, changes):
    damaged = bytearray(encoded(message))
    for position, value in changes:
        damaged[position % len(damaged)] = value
    with suppress(BadFrame):
        assert isinstance(decoded(damaged), Message)


@given(
    st.lists(
        st.tuples(JSON, st.sampled_from([*DTYPES, "O", "V8"]) | JSON, st.lists(LEAVES) | JSON)
        | st.tuples(st.text(), st.sampled_from([*DTYPES, TWO_BITS]), SHAPES),
        max_size=3,
    ),
    st.binary(max_size=64),
)
def test_a_forged_layout_never_reaches_past_the_frame(layout, data):
    frame = Frame(Kind.REPLY, json=json.dumps([{}, layout]).encode(), data=data)
    with suppress(BadFrame):
        assert sum(array.nbytes for array in unpack(frame).arrays.values()) <= 4 * len(data)


@pytest.mark.parametrize("text", [b"[" * 100_000, b"9" * 100_000, b"\xff", pickle.dumps([{}, []])])
def test_what_is_no_message_is_refused(text):
    with pytest.raises(BadFrame):
        unpack(Frame(Kind.REPLY, json=text))


@pytest.mark.parametrize("sizes", [(2**32 - 1, 0), (0, 2**32 - 1)])
def test_a_huge_frame_is_refused_from_its_prefix(sizes):
    with pytest.raises(BadFrame, match="too large"):
        decoded(PREFIX.pack(MAGIC, Kind.REPLY, 0, 0.0, *sizes))


def test_actions_travel_four_to_a_byte():
    assert len(encoded(Message({}, {"actions": np.full(40_001, 3, np.uint8)}))) < 10_100


def test_a_forged_bool_is_0_or_1():
    frame = Frame(Kind.REPLY, json=b'[{}, [["a", "bool", [8]]]]', data=bytes(range(8)))
    assert unpack(frame).arrays["a"].view(np.uint8).max() == 1


@given(st.dictionaries(st.sampled_from(list(vars(AgentFailure("crash", "")))), JSON))
def test_any_claim_gives_a_printable_failure(claim):
    failure = AgentFailure.from_claim(claim)
    assert failure.code == "crash" or failure.code == claim["code"]
    assert 0 < len(failure.text) <= MAX_TEXT
    for text in (failure.text, failure.file, failure.function, failure.error_type):
        assert text is None or text.isprintable()
    assert failure.line is None or failure.line > 0
    assert vars(pickle.loads(pickle.dumps(failure))) == vars(failure)


@given(st.dictionaries(st.sampled_from(["notes", "methods", "STATES"]), JSON), JSON)
def test_any_claim_gives_a_printable_introduction(claim, update):
    said = LoadInfo.from_claim({"methods": {"update": update}} | claim, ["agent.py"])
    texts = [*said.notes, *said.method("update").parameters, said.words.state(0)]
    assert "".join(texts).isprintable()


@given(st.text(), st.text())
def test_any_dump_gives_a_line_or_none(file, function):
    dump = f'Thread 0x01 (most recent call first):\n  File "{file}", line 3 in {function}\n'
    assert set(location_in(dump, 1)) in ({"file", "line", "function"}, set())
