"""Stands in for the project's backend.py."""

from placeholders import __getattr__  # noqa: F401
