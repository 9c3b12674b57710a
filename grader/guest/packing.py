"""A message as a frame's JSON and data, and back."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frames import BadFrame, Frame
from .message import Message

DTYPES = {name: np.dtype(name) for name in ("bool", "uint8", "int32", "int64", "float64")}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
ALIGNMENT = 8
MAX_ARRAYS = 4096
MAX_DIMENSIONS = 8


def pack(message: Message) -> tuple[bytes, list[memoryview]]:
    """The JSON, and views of the arrays' own memory."""
    layout, parts = [], []
    for name, array in message.arrays.items():
        if array.dtype not in NAMES:
            raise TypeError(f"the array {name!r} is {array.dtype}, which a message cannot hold")
        layout.append([name, NAMES[array.dtype], array.shape])
        parts += [array.ravel().view(np.uint8).data, memoryview(bytes(-array.nbytes % ALIGNMENT))]
    return json.dumps([message.fields, layout]).encode(), parts


def unpack(frame: Frame) -> Message:
    """The message in a frame that anyone may have written. Its arrays share the frame's memory."""
    try:
        content = json.loads(frame.json.decode())
    except (ValueError, RecursionError):
        raise BadFrame("a frame holds no JSON") from None
    match content:
        case [dict(fields), list(layout)] if len(layout) <= MAX_ARRAYS:
            arrays, offset = {}, 0
        case _:
            raise BadFrame("a frame holds no message")
    for entry in layout:
        name, array = _array(entry, frame.data, offset)
        arrays[name] = array
        offset += array.nbytes + -array.nbytes % ALIGNMENT
    if offset != len(frame.data):
        raise BadFrame("a frame's arrays do not fill it")
    return Message(fields, arrays)


def _array(entry: object, data: bytes | bytearray, offset: int) -> tuple[str, NDArray[Any]]:
    match entry:
        case [str(name), str(dtype), list(shape)] if dtype in DTYPES and _is_shape(shape):
            try:
                array = np.frombuffer(data, DTYPES[dtype], math.prod(shape), offset).reshape(shape)
            except (ValueError, OverflowError):
                raise BadFrame("an array is larger than its frame") from None
            # A forged bool can hold any byte, and compiled code assumes 0 or 1.
            return name, array.view(np.uint8).astype(bool) if dtype == "bool" else array
    raise BadFrame("an array is not described")


def _is_shape(shape: list[object]) -> bool:
    return len(shape) <= MAX_DIMENSIONS and all(type(n) is int and 0 <= n < 2**31 for n in shape)
