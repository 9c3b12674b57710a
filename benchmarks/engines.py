"""Both engines on each agent in some folders: whether they agree, and what a step costs.

Every set of Task 1 is played by both, and the actions and tables must be equal bit for bit.
Times are CPU times. The first agent's compile time includes what Numba loads on first use.

    python -m benchmarks.engines [--steps 200000] [FOLDER or FILE ...]
"""

import argparse
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from grader import algorithms
from grader.assignment.generated import BUILTIN
from grader.checks.probes import Probes
from grader.guest.compiler import CompiledAgent, NotCompilable, compile_agent
from grader.guest.loading.loader import Loader, LoadOptions
from grader.guest.loading.statements import Source
from grader.guest.play.seeding import seed_everything, take_over_entropy
from grader.guest.play.student import InterpretedRun, Student
from grader.settings.model import Settings
from reference.experiment import Experiment
from reference.loop import Conditions
from reference.mdp import World
from reference.worlds import grid

AGENTS = Path(__file__).resolve().parents[1] / "tests" / "agents"
TRIALS = 1_000_000  # so that no run ends before its steps are played


def ignore() -> None:
    pass


def public_world() -> World:
    return grid().with_rewards(np.loadtxt(BUILTIN / "task1.csv", delimiter=","))


def task1_sets(world: World) -> list[tuple[float, Conditions]]:
    settings = Settings().model_copy(update={"trials": TRIALS})
    return [
        (gamma, Experiment(world, gamma, settings.schedule(formulas)).conditions(0))
        for gamma, formulas in settings.sets
    ]


class Agents:
    """A submission's agents, made as the sandbox makes them."""

    def __init__(self, files: dict[str, str], world: World, algorithm: str = "q-learning") -> None:
        take_over_entropy()
        self._files, self._world, self._algorithm = files, world, algorithms.named(algorithm)
        self._loader = Loader(
            Source(files, {}, ignore), LoadOptions(["agent.py"], ["Agent"]), ignore
        )

    def new(self, gamma: float, seed: int) -> Student:
        seed_everything(seed, 0)
        agent_class = self._loader.graded_module(self._loader.fresh_modules()).Agent
        seed_everything(seed, 1)
        agent = agent_class(*self._world.shape, gamma, np.random.default_rng(seed))
        return Student(agent, self._algorithm.parameters, self._world.shape)

    def compile(self) -> CompiledAgent:
        warm_up = Probes(self._world, self._algorithm, np.random.default_rng(0)).warm_up()
        return compile_agent(lambda gamma: self.new(gamma, 0), warm_up, self._files, ignore)


@dataclass
class Tally:
    seconds: float = 0.0
    steps: int = 0

    def play(self, run: Any, steps: int) -> bytes:
        """The actions and the table, as bytes."""
        start = time.process_time()
        actions, table = run.advance(steps), run.table()
        self.seconds += time.process_time() - start
        self.steps += len(actions)
        return bytes(actions.tobytes() + table.tobytes())

    @property
    def nanoseconds(self) -> float:
        return 1e9 * self.seconds / self.steps


@dataclass
class Comparison:
    compile_seconds: float = 0.0
    interpreted: Tally = field(default_factory=Tally)
    compiled: Tally = field(default_factory=Tally)
    differing_sets: int = 0


def compare(files: dict[str, str], steps: int) -> Comparison:
    world, result = public_world(), Comparison()
    agents = Agents(files, world)
    start = time.process_time()
    compiled = agents.compile()
    result.compile_seconds = time.process_time() - start
    for seed, (gamma, conditions) in enumerate(task1_sets(world), 1):
        run = compiled.start(agents.new(gamma, seed), conditions)
        reference = InterpretedRun(agents.new(gamma, seed), conditions, ignore)
        expected = result.interpreted.play(reference, steps)
        result.differing_sets += result.compiled.play(run, steps) != expected
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[AGENTS / "correct"])
    parser.add_argument("--steps", type=int, default=200_000, help="in each of the 8 sets")
    options = parser.parse_args()
    files = [f for p in options.paths for f in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    np.seterr(all="ignore")
    results = []
    print(f"{'agent':28} {'compile s':>9} {'CPython ns':>11} {'compiled ns':>12} {'ratio':>6}")
    for file in files:
        try:
            result = compare({"agent.py": file.read_text(encoding="utf-8")}, options.steps)
        except NotCompilable as miss:
            print(f"{file.stem:28} line {miss.line or '-'}: {miss.reason}", flush=True)
            continue
        except Exception as error:
            print(f"{file.stem:28} a run raised {error!r}", flush=True)
            continue
        results.append(result)
        slow, fast = result.interpreted.nanoseconds, result.compiled.nanoseconds
        verdict = f"DIFFERS in {result.differing_sets} sets" if result.differing_sets else "same"
        figures = f"{result.compile_seconds:9.2f} {slow:11.0f} {fast:12.1f} {slow / fast:6.0f}"
        print(f"{file.stem:28} {figures}  {verdict}", flush=True)
    print(f"\n{len(results)} of {len(files)} compiled.")
    if results:
        step = statistics.median(result.compiled.nanoseconds for result in results)
        seconds = statistics.median(result.compile_seconds for result in results)
        print(f"Medians: {step:.1f} ns a step, {seconds:.2f} s to compile and warm up.")
    sys.exit(any(result.differing_sets for result in results))


if __name__ == "__main__":
    main()
