"""An assignment, loaded and calibrated."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path

from grader.assignment.calibration import MatrixCalibration, Task1Calibration
from grader.assignment.settings import Settings
from reference.worlds import World


@dataclass(frozen=True)
class HiddenMatrix:
    name: str
    world: World = field(repr=False)
    calibration: MatrixCalibration = field(repr=False)


@dataclass(frozen=True)
class Assignment:
    folder: Path
    settings: Settings
    world: World  # with the public matrix
    task1: Task1Calibration
    hidden: tuple[HiddenMatrix, ...]
    secret: bytes = field(repr=False)
    fingerprint: str

    def seed(self, *label: object) -> int:
        return derive_seed(self.secret, *label)


def derive_seed(secret: bytes, *label: object) -> int:
    """A seed for one purpose, from which neither the secret nor another seed can be worked out."""
    return int.from_bytes(hmac.digest(secret, repr(label).encode(), "sha256")[:8]) >> 1
