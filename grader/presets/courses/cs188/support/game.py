"""Stands in for the project's game.py. Students rely on what a star import of it brings along."""

import os  # noqa: F401
import time  # noqa: F401

import util  # noqa: F401
from placeholders import __getattr__  # noqa: F401
from util import *  # noqa: F403


class Agent:
    def __init__(self, index=0):
        self.index = index


class Directions:
    NORTH, SOUTH, EAST, WEST, STOP = "North", "South", "East", "West", "Stop"
