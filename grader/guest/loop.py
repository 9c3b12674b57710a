"""Stands for the trial loop. In the sandbox, `reference/loop.py` itself takes this file's place."""

from reference.loop import NO_ACTION, START, Conditions, Position, Step, luck, play

__all__ = ["NO_ACTION", "START", "Conditions", "Position", "Step", "luck", "play"]
