"""Stands in for the project's featureExtractors.py. The tests bring features of their own."""

import util  # noqa: F401
from game import Directions  # noqa: F401
from placeholders import __getattr__  # noqa: F401
