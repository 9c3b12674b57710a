"""Stands in for the project's pacman.py."""

from placeholders import __getattr__  # noqa: F401
