"""Python values as JSON, for the calls that an instructor's tests make into the sandbox.

None, booleans, numbers, strings and lists are written as themselves. Any other value is written as
an object with one key, its tag. Decoding builds only the types that are named here, so it is safe
on text that a student's code wrote.
"""

import base64
import copy
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

MOST_ITEMS = 1 << 24  # of an array, counting an axis of length 0 as 1
MOST_DEPTH = 50
MOST_EQUAL_HASHES = 100  # filling a set takes quadratic time in these
CONTAINERS = (dict, list, tuple, set, frozenset)
_ARRAY_KINDS = "biufcSU"


class Malformed(Exception):
    """The text is not an encoded value."""


def encode(value: Any, as_handle: Callable[[Any], Any]) -> Any:
    """Return the JSON form of a value.

    `as_handle` is asked about anything but a plain built-in value. It returns the JSON that stands
    for the object, or None to have a container's contents written in its place.
    """
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        return {"scalar": [value.dtype.str, value.item()]}
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        data = base64.b64encode(value.tobytes()).decode()
        return {"array": [value.dtype.str, list(value.shape), data]}
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return {"generator": value.bit_generator.state}
    if isinstance(value, Real):
        return float(value)
    if isinstance(value, complex):
        return {"complex": [value.real, value.imag]}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, slice):
        return {"slice": encode([value.start, value.stop, value.step], as_handle)}
    if type(value) not in (*CONTAINERS, range) and (handle := as_handle(value)) is not None:
        return {"handle": handle}
    return encode_contents(value, as_handle)


def encode_contents(value: Any, as_handle: Callable[[Any], Any]) -> Any:
    """Return the JSON form of a container, as the built-in type that it derives from."""
    if isinstance(value, dict):
        return {"dict": [encode([*value], as_handle), encode([*value.values()], as_handle)]}
    items = [encode(item, as_handle) for item in value]
    tags = (kind.__name__ for kind in (tuple, set, frozenset) if isinstance(value, kind))
    return next(({tag: items} for tag in tags), items)


def decode(tree: Any, from_handle: Callable[[Any], Any], most_depth: float = MOST_DEPTH) -> Any:
    """Return the value that `encode` wrote. Raises Malformed."""
    if not isinstance(tree, list | dict):
        return tree
    if most_depth < 0:
        raise Malformed("a value is nested too deeply")
    if isinstance(tree, list):
        return [decode(item, from_handle, most_depth - 1) for item in tree]
    try:
        return _decode_tagged(tree, from_handle, most_depth - 1)
    except (TypeError, ValueError, LookupError, OverflowError, SyntaxError) as error:
        raise Malformed("a value is not what its tag says") from error


def _decode_tagged(tree: dict[str, Any], from_handle: Callable[[Any], Any], depth: float) -> Any:
    inner = partial(decode, from_handle=from_handle, most_depth=depth)
    match tree:
        case {"scalar": [str(name), int() | float() as number]}:
            return _dtype(name, "biuf").type(number)
        case {"array": [str(name), list(shape), str(data)]}:
            if math.prod(max(1, size) for size in map(int, shape[:64])) > MOST_ITEMS:
                raise Malformed("an array is too large")
            dtype = _dtype(name, _ARRAY_KINDS)
            array = np.frombuffer(base64.b64decode(data), dtype).reshape(shape)
            # Any byte could be sent as a boolean, and NumPy assumes that it is 0 or 1.
            return array.view(np.uint8).astype(bool) if dtype.kind == "b" else array.copy()
        case {"generator": dict(state)}:
            generator = np.random.default_rng(0)
            generator.bit_generator.state = state
            return generator
        case {"complex": [float(real), float(imaginary)]}:
            return complex(real, imaginary)
        case {"bytes": str(data)}:
            return base64.b64decode(data)
        case {"slice": list(parts)}:
            return slice(*inner(parts))
        case {"tuple": list(items)}:
            return tuple(inner(items))
        case {"set": list(items)}:
            return set(_as_keys(inner(items)))
        case {"frozenset": list(items)}:
            return frozenset(_as_keys(inner(items)))
        case {"dict": [list(keys), list(values)]}:
            return dict(zip(_as_keys(inner(keys)), inner(values), strict=True))
        case {"handle": {"default": default, "contents": contents}}:
            return defaultdict(partial(copy.deepcopy, inner(default)), inner(contents))
        case {"handle": dict(fields)}:
            return from_handle(fields | {"contents": inner(fields.get("contents"))})
    raise Malformed("a value has an unknown tag")


def _dtype(name: str, kinds: str) -> np.dtype[Any]:
    if name[:1] not in "<>|" or name[1:2] not in kinds or not name[2:].isdecimal():
        raise Malformed("an array has an unknown type")
    return np.dtype(name)


def _as_keys(keys: list[Any]) -> list[Any]:
    if max(Counter(map(hash, keys)).values(), default=0) > MOST_EQUAL_HASHES:
        raise Malformed("too many keys have the same hash")
    return keys


def refill(target: Any, source: Any) -> Any:
    """Change `target` in place to equal `source`, and return it. If it cannot be, return source."""
    match target, source:
        case np.ndarray(), np.ndarray() if target.shape == source.shape:
            if not target.flags.writeable or target.dtype != source.dtype:
                return source
            target[...] = source
        case dict(), dict():
            items = [(key, refill(target.get(key), value)) for key, value in source.items()]
            target.clear()
            for key, value in items:
                target[key] = value
        case list(), list():
            target[:] = [*map(refill, target, source), *source[len(target) :]]
        case set(), set():
            target.clear()
            target.update(source)
        case tuple(), tuple() if len(target) == len(source):
            return tuple(map(refill, target, source))
        case np.random.Generator(), np.random.Generator():
            target.bit_generator.state = source.bit_generator.state
        case _:
            return source
    return target
