"""Converts between a message and a frame's JSON and data."""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .frames import MAX_DATA, BadFrame, Frame
from .message import Message

DTYPES = {name: np.dtype(name) for name in ("bool", "uint8", "int32", "int64", "float64")}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
ALIGNMENT = 8
MAX_ARRAYS = 4096
MAX_DIMENSIONS = 8
# Nearly all bytes are actions below 4, and Docker's relay is slow. So they travel four to a byte:
# each quarter of the array has its own two bits.
TWO_BITS = "uint2"
SHIFTS = np.array([[0], [2], [4], [6]], dtype=np.uint8)
MAX_FOLDED = MAX_DATA // 4  # so that a frame unfolds to no more than the largest frame


def pack(message: Message) -> tuple[bytes, list[memoryview]]:
    """Return the JSON, and views of the arrays' own memory."""
    layout, parts = [], []
    may_fold = sum(array.nbytes + ALIGNMENT for array in message.arrays.values()) <= MAX_FOLDED
    for name, array in message.arrays.items():
        if array.dtype not in NAMES:
            raise TypeError(f"the array {name!r} is {array.dtype}, which a message cannot hold")
        folds = may_fold and array.dtype == np.uint8 and array.max(initial=0) < 4
        layout.append([name, TWO_BITS if folds else NAMES[array.dtype], array.shape])
        array = _folded(array.ravel()) if folds else array
        parts += [array.ravel().view(np.uint8).data, memoryview(bytes(-array.nbytes % ALIGNMENT))]
    return json.dumps([message.fields, layout]).encode(), parts


def unpack(frame: Frame) -> Message:
    """Return the message in an untrusted frame. Raises BadFrame."""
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
        name, array, size = _array(entry, frame.data, offset)
        arrays[name] = array
        offset += size + -size % ALIGNMENT
    if offset != len(frame.data):
        raise BadFrame("a frame's arrays do not fill it")
    return Message(fields, arrays)


def _folded(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    quarters = np.concatenate([values, np.zeros(-len(values) % 4, np.uint8)]).reshape(4, -1)
    folded: NDArray[np.uint8] = np.bitwise_or.reduce(quarters << SHIFTS)
    return folded


def _array(entry: object, data: bytes | bytearray, offset: int) -> tuple[str, NDArray[Any], int]:
    """Return an array's name, its values, and how many bytes of `data` they took."""
    try:
        match entry:
            case [str(name), str(dtype), list(shape)] if _is_shape(shape):
                count = math.prod(shape)
                if dtype == TWO_BITS and len(data) <= MAX_FOLDED:
                    folded = np.frombuffer(data, np.uint8, (count + 3) // 4, offset)
                    values = (folded >> SHIFTS & 3).ravel()[:count]
                    return name, values.reshape(shape), folded.nbytes
                array = np.frombuffer(data, DTYPES[dtype], count, offset).reshape(shape)
                if dtype == "bool":  # a forged one can hold any byte; compiled code assumes 0 or 1
                    array = array.view(np.uint8).astype(bool)
                return name, array, array.nbytes
    except (KeyError, ValueError, OverflowError):
        pass
    raise BadFrame("an array is not what its frame says")


def _is_shape(shape: list[object]) -> bool:
    return len(shape) <= MAX_DIMENSIONS and all(type(n) is int and 0 <= n < 2**31 for n in shape)
