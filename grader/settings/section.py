"""The base of assignment.toml's tables."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )


def optional(default: Any, **rules: Any) -> Any:
    """A setting that is dumped only where it is used, so adding one changes no fingerprint."""
    return Field(default=default, exclude_if=lambda value: value == default, **rules)
