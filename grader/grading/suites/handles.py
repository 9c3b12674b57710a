"""What a test holds in place of an object that stays in the sandbox."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from grader.sandbox.failures import SourceLine


@dataclass
class Reference:
    """Which object a handle stands for."""

    number: int
    label: str  # how the test came by it, such as `student.update`
    perform: Callable[..., Any]  # takes an action, its arguments and its keyword arguments
    definition: SourceLine | None = None  # if it is one of the student's functions
    is_blank: bool = False  # whether that function is still unwritten
    stable: dict[str, Any] = field(default_factory=dict)  # attributes that need no request

    def __deepcopy__(self, memo: object) -> "Reference":
        return self


class Remote:
    """Gets its attributes from an object in the sandbox."""

    _qgrade: Reference

    def __getattr__(self, name: str) -> Any:
        # Libraries probe for special attributes, and must not be steered by the student's answers.
        if name == "_qgrade" or (name.startswith("__") and name not in ("__name__", "__doc__")):
            raise AttributeError(name)
        if name in self._qgrade.stable:
            return self._qgrade.stable[name]
        return self._qgrade.perform("getattr", [self, name])


class Handle(Remote):
    """Passes on what a test does with it, except `==`, which the student's code must not decide."""

    def __setattr__(self, name: str, value: object) -> None:
        self._qgrade.stable.pop(name, None)
        self._qgrade.perform("setattr", [self, name, value])

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        return self._qgrade.perform("call", [self, *arguments], keywords)

    def __getitem__(self, key: object) -> Any:
        return self._qgrade.perform("getitem", [self, key])

    def __setitem__(self, key: object, value: object) -> None:
        self._qgrade.perform("setitem", [self, key, value])

    def __len__(self) -> Any:
        return self._qgrade.perform("len", [self])

    def __bool__(self) -> bool:
        return self._qgrade.perform("bool", [self]) is True

    def __iter__(self) -> Iterator[Any]:
        iterator: Iterator[Any] = self._qgrade.perform("iter", [self])
        return iterator

    def __next__(self) -> Any:
        return self._qgrade.perform("next", [self])

    def __deepcopy__(self, memo: object) -> Any:
        return self._qgrade.perform("deepcopy", [self])

    def __repr__(self) -> str:
        return self._qgrade.label


class RemoteDict(Remote, dict[Any, Any]):
    """A copy of a special kind of dict, such as a defaultdict, that keeps its methods."""

    def __missing__(self, key: object) -> Any:
        value = self[key] = self._qgrade.perform("getitem", [self, key])
        return value


class RemoteList(Remote, list[Any]):
    """A copy of a special kind of list."""


class RemoteTuple(Remote, tuple[Any, ...]):
    """A copy of a special kind of tuple, such as a named one."""


class RemoteSet(Remote, set[Any]):
    """A copy of a special kind of set."""


_COPIES: dict[type, Callable[[Any], Remote]] = {
    dict: RemoteDict,
    list: RemoteList,
    tuple: RemoteTuple,
    set: RemoteSet,
    frozenset: RemoteSet,
}


def remote(reference: Reference, contents: object) -> Remote:
    """Make a handle, or a copy if the object is a container whose `contents` came with it."""
    made = Handle() if contents is None else _COPIES[type(contents)](contents)
    vars(made)["_qgrade"] = reference
    return made
