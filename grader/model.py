"""The bases of all that qgrade stores as JSON, and of the tables that people write in TOML."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Section(Model):
    """An unknown key is a slip of the pen, so it is refused."""

    model_config = ConfigDict(extra="forbid", validate_default=True)


def optional(default: Any, **rules: Any) -> Any:
    """A setting that is dumped only where it is used, so adding one changes no fingerprint."""
    return Field(default=default, exclude_if=lambda value: value == default, **rules)
