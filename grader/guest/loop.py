"""Stands for the trial loop. In the sandbox, `reference/loop.py` itself takes this file's place."""

from reference.loop import Course, Position, play

__all__ = ["Course", "Position", "play"]
