"""The base classes of what qgrade stores as JSON, and of the tables that people write in TOML."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Section(Model):
    """A table of a TOML file. An unknown key is probably misspelt, so it is refused."""

    model_config = ConfigDict(extra="forbid", validate_default=True)


def optional(default: Any, **rules: Any) -> Any:
    """Declare a field that is stored only when it is used, so adding one changes no fingerprint."""
    return Field(default=default, exclude_if=lambda value: value == default, **rules)
