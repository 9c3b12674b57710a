"""Stands in for the project's mdp.py."""

from placeholders import __getattr__  # noqa: F401
