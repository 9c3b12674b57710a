"""Stands in for the project's featureExtractors.py. Only ungraded classes use its features."""

import util  # noqa: F401
from game import Directions  # noqa: F401
