"""Stands in for the project's gridworld.py."""

from placeholders import __getattr__  # noqa: F401
