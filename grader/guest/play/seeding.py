"""Makes every source of randomness that an agent may use follow the run's seed."""

import random
from typing import Any

import numpy as np

_entropy = random.Random(0)  # stands in for the system's, for generators made with no seed
_seed_as_told = random.Random.seed


def _seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    _seed_as_told(self, _entropy.getrandbits(128) if a is None else a, version)


def take_over_entropy() -> None:
    """Make `Random()`, `default_rng()`, `seed()` and the like reproducible from now on."""
    random.Random.seed = _seed  # type: ignore[method-assign]
    random.seed = random.seed.__self__.seed  # type: ignore[attr-defined]
    # SeedSequence, behind every NumPy generator, looks this name up when it gets no seed.
    np.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]


def seed_everything(seed: int, stage: int) -> None:
    """Seed all global generators. Each stage of making an agent gets streams of its own."""
    _entropy.seed(seed * 8 + stage)
    random.seed(_entropy.getrandbits(64))
    np.random.seed(_entropy.getrandbits(32))
