"""A placeholder for the episode loop. In the sandbox, `reference/loop.py` replaces this file."""

from reference.loop import NO_ACTION, START, Conditions, Position, Step, luck, play

__all__ = ["NO_ACTION", "START", "Conditions", "Position", "Step", "luck", "play"]
