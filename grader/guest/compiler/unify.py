"""The one type that can hold the values of two, for a variable, field or container."""

from .errors import NotCompilable, Revised
from .kinds import (
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    SINGLE,
    TEXT,
    Array,
    Dict,
    List,
    Maybe,
    Partial,
    Range,
    Set,
    Tuple,
    Type,
    View,
    describe,
    is_text,
)

NUMBERS = (BOOL, INT, FLOAT, SINGLE)  # each can hold those before it


def unify(a: Type, b: Type) -> Type | None:
    if a == b or b == NEVER:
        return a
    if a == NEVER:
        return b
    if a in NUMBERS and b in NUMBERS:
        return max(a, b, key=NUMBERS.index)
    if any(kind == NONE or isinstance(kind, Maybe) for kind in (a, b)):
        held = unify(_held(a), _held(b))
        return None if held is None else Maybe([BOOL, held])
    if is_text(a) and is_text(b):
        return TEXT
    if isinstance(a, List) and isinstance(b, List):
        return _unify_lists(a, b)
    if isinstance(a, Tuple | Dict | Set | Partial) and type(a) is type(b):
        if a.tag != b.tag or len(a.parts) != len(b.parts):
            return None
        parts = [unify(x, y) for x, y in zip(a.parts, b.parts, strict=True)]
        return None if None in parts else type(a)(parts, a.tag)
    return _unify_sequences(a, b)


def common(*kinds: Type) -> Type:
    """Unify the types of values that have to share one, or raise NotCompilable."""
    result = NEVER
    for kind in kinds:
        if (wider := unify(result, kind)) is None:
            raise NotCompilable(f"A value is both {describe(result)} and {describe(kind)}.")
        result = wider
    return result


def admit(container: List, value: Type) -> None:
    """Check that a list can hold `value`. If its item type was a guess, the guess is revised."""
    site = container.site
    wanted = common(container.item, value) if site is None or site.used else value
    if is_text(wanted):
        wanted = TEXT
    if site is not None:
        site.used = True
    if not same_layout(wanted, container.item):
        if site is None:
            raise NotCompilable(f"A {describe(container)} is given {describe(value)}.")
        site.item = wanted
        raise Revised(site.owner)


def same_layout(a: Type, b: Type) -> bool:
    """Return whether two types differ at most in which sites their lists came from."""
    if isinstance(a, List) and isinstance(b, List):
        return a.maxlen == b.maxlen and same_layout(a.item, b.item)
    if isinstance(a, Tuple | Dict | Set | Maybe) and type(a) is type(b):
        alike = a.tag == b.tag and len(a.parts) == len(b.parts)
        return alike and all(map(same_layout, a.parts, b.parts))
    return bool(a == b)


def _held(kind: Type) -> Type:
    if isinstance(kind, Maybe):
        return kind.parts[1]
    return NEVER if kind == NONE else kind


def _unify_lists(a: List, b: List) -> Type | None:
    if a.maxlen != b.maxlen:
        return None
    known = [kind.item for kind in (a, b) if kind.site is None or kind.site.used]
    item = unify(known[0], known[-1]) if known else INT
    if item is None:
        return None
    for kind in (a, b):
        if not same_layout(kind.item, item):
            if kind.site is None:
                return None
            admit(kind, item)
    return List(item, None if known else min(a, b, key=id).site, a.maxlen)


def _unify_sequences(a: Type, b: Type) -> Type | None:
    for kind in (a, b):
        whole_words = isinstance(kind, Array) and kind.ndim == 1 and kind.dtype.itemsize == 8
        if not (whole_words or isinstance(kind, List | View | Range)):
            return None
    for kind, other in ((a, b), (b, a)):
        if isinstance(kind, List) and kind.site is not None:
            admit(kind, other.item)
    return View(a.item) if a.item == b.item else None
