"""What the host is told of a submission once it has loaded."""

import inspect
from types import ModuleType
from typing import Any


def describe_methods(agent_class: Any, update_arguments: int) -> dict[str, Any]:
    """For each method: whether it exists and our call fits it, its parameters and its line."""
    methods: dict[str, dict[str, Any]] = {}
    for name, count in {"__init__": 4, "act": 3, "update": update_arguments}.items():
        method = inspect.getattr_static(agent_class, name, None)
        methods[name] = {"exists": hasattr(agent_class, name), "fits": True}
        if inspect.isfunction(method):
            signature = inspect.signature(method)
            try:
                signature.bind("self", *range(count))
            except TypeError:
                methods[name]["fits"] = False
            code = inspect.unwrap(method).__code__
            line = {"file": code.co_filename, "line": code.co_firstlineno}
            methods[name] |= {"parameters": list(signature.parameters), **line}
    return methods


def describe_names(adapter: ModuleType, shape: tuple[int, int]) -> dict[str, list[str]]:
    """States and actions as the student's code sees them, where the adapter lists them."""
    listed = zip(("STATES", "ACTIONS"), shape, strict=True)
    return {
        name: [repr(getattr(adapter, name)[index]) for index in range(count)]
        for name, count in listed
        if hasattr(adapter, name)
    }
