"""Change single values in a TOML text, and keep the comments that a person has written in it."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

Keys = tuple[str, ...]  # from the top of the file down to a value
Changes = Mapping[Keys, object]

_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\[\s\S]|[^\\])*?"{3,5}|\'\'\'[\s\S]*?\'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#.*)'''
)


@lru_cache(maxsize=2)
def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML. The result is cached, so callers must not change it."""
    return tomllib.loads(text)


def edited(text: str, changes: Changes) -> str:
    """Return `text` with each value set, or removed if it is None.

    A comment that loses its line moves to the end of its table, or of the file.
    """
    import tomlkit  # slow to import, and most commands edit nothing

    wanted = _changed(parse_toml(text), changes)
    # tomlkit takes seconds on a large class, so it is first given one student's tables alone. It
    # also misplaces a new key among some mixtures of dotted ones, so each result is checked.
    for start, end in (_span(text, next(iter(changes), ())[:2]), (0, len(text))):
        with suppress(tomlkit.exceptions.TOMLKitError, ValueError, KeyError):
            document = tomlkit.parse(text[start:end])
            for keys, value in _as_items(changes).items():
                _change(document, keys, value)
            part = _with_comments(tomlkit.dumps(document), text[start:end])
            gap = "\n" if part and start == end != 0 else ""
            if parse_toml(result := text[:start] + gap + part + text[end:]) == wanted:
                return result
    return _with_comments(tomlkit.dumps(_as_items(wanted)), text)


def _span(text: str, table: Keys) -> tuple[int, int]:
    """Guess where a table and its sub-tables are. If they have no header, give the text's end."""
    header = r"\[" + r"\.".join(rf"""["']?{re.escape(key)}["']?""" for key in table) + r"[.\]]"
    if first := re.search(f"(?m)^{header}", text):
        following = re.compile(rf"(?m)^(?!{header})\[").search(text, first.end())
        return first.start(), following.start() if following else len(text)
    return len(text), len(text)


def _changed(document: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Return a changed copy, which shares the tables that stay as they are."""
    result = dict(document)
    for keys, value in changes.items():
        table = result
        for key in keys[:-1]:
            if key in table:
                table[key] = dict(table[key])
            table = table.get(key, {})
        _change(result, keys, value)
    return result


def _change(table: MutableMapping[str, Any], keys: Keys, value: object) -> None:
    """Set or remove one value in place. A table is removed with its last value."""
    first, *rest = keys
    if rest and first in table:
        _change(table[first], tuple(rest), value)
        if not table[first]:
            del table[first]
    elif value is not None:
        for key in reversed(rest):
            value = {key: value}
        table[first] = value
    elif first in table:
        del table[first]


def _as_items(value: Any) -> Any:
    """Escape strings for tomlkit, whose own escapes include some that tomllib cannot read."""
    import tomlkit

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
