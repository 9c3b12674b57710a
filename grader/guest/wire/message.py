"""The messages that the host and a sandbox exchange."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Message:
    """JSON values and raw arrays (bool, uint8, int32, int64 or float64)."""

    fields: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)


class Misuse(Exception):
    """The agent broke the interface without raising: an illegal action, or a misshapen `q`."""

    def __init__(self, code: str, text: str, function: str | None = None) -> None:
        super().__init__(text)
        self.code = code
        self.function = function
