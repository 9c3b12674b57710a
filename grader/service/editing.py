"""Changing single values in a TOML text that a person also edits, and has put comments in."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

Keys = tuple[str, ...]  # from the top of the file down to a value

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\[\s\S]|[^\\])*?"{3,5}|\'\'\'[\s\S]*?\'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#.*)'''
)


def edited(text: str, changes: Mapping[Keys, object]) -> str:
    """`text` with each value set, or removed if it is None.

    A comment that loses its line goes to the end of the file.
    """
    wanted = _changed(tomllib.loads(text), changes)
    # tomlkit keeps the layout, but misplaces a new key among some mixtures of dotted ones.
    with suppress(TOMLKitError, ValueError, KeyError):
        in_place = tomlkit.dumps(_changed(tomlkit.parse(text), _as_items(changes)))
        if tomllib.loads(in_place) == wanted:
            return _with_comments(in_place, text)
    return _with_comments(tomlkit.dumps(_as_items(wanted)), text)


def _changed(document: MutableMapping[str, Any], changes: Mapping[Keys, object]) -> Any:
    for keys, value in changes.items():
        if value is None:
            _remove(document, keys)
        else:
            _put(document, keys, value)
    return document


def _put(table: MutableMapping[str, Any], keys: Keys, value: object) -> None:
    first, *rest = keys
    if rest and first in table:
        _put(table[first], tuple(rest), value)
        return
    for key in reversed(rest):
        value = {key: value}
    table[first] = value


def _remove(table: MutableMapping[str, Any], keys: Keys) -> None:
    """A table goes with its last value."""
    first, *rest = keys
    if rest and first in table:
        _remove(table[first], tuple(rest))
    if first in table and not (rest and table[first]):
        del table[first]


def _as_items(value: Any) -> Any:
    """tomlkit would escape some characters in a way that Python's own reader does not know."""
    if isinstance(value, Mapping):
        return {key: _as_items(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_items, value))
    if isinstance(value, str):
        return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f"))
    return value


def _with_comments(new: str, old: str) -> str:
    lost = "".join(f"{comment}\n" for comment in (_comments(old) - _comments(new)).elements())
    return f"{new.rstrip()}\n\n{lost}" if lost else new


def _comments(text: str) -> Counter[str]:
    return Counter(found.rstrip() for found in _STRING_OR_COMMENT.findall(text) if found)
