"""Grading in each standard world, beside the same agent in Gymnasium's own environment.

A step's cost in qgrade is the whole machine's CPU while Task 1's runs are played, over their steps:
it includes starting each run, the sandbox, replay and valuing the policy. The cost of a grading is
that of the whole `qgrade run`. Run it on an idle machine.
"""

import argparse
import runpy
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.clocks import machine_cpu_seconds, timed_qgrade
from benchmarks.variants import agent_source, settings_source
from grader import algorithms
from grader.assignment.model import Assignment
from grader.assignment.store import load_assignment
from grader.grading.grade import grade
from grader.intake.read import read_submission
from grader.options import Options
from grader.settings.worlds import Gymnasium
from reference.loop import Step

ALICE = Path(__file__).parent.parent / "submissions" / "alice" / "agent.py"
WORLDS = (
    "FrozenLake-v1", "FrozenLake8x8-v1", "Taxi-v4", "CliffWalking-v1", "CliffWalkingSlippery-v1",
    "windy",
)  # fmt: skip
REPEATS = 3
RUNS_TO_TIME = 60  # so that the machine's coarse clock suffices
STEPS_TO_TIME = 200_000


def source_for(assignment: Assignment) -> str:
    """Return Alice's agent, or a plain one for another algorithm, with Task 1's settings."""
    settings = assignment.settings
    formulas = settings.schedules[0]
    own = settings_source(formulas.alpha, formulas.epsilon, settings.scoring_gamma)
    if settings.algorithm == ("q-learning",):
        return f"{ALICE.read_text()}\n\n{own}"
    return agent_source({}, own, settings.algorithm[0])


def step_in_gymnasium(file: Path, assignment: Assignment, world: Gymnasium) -> float:
    """CPU seconds a step, in the loop that a course's own grader would have."""
    settings, algorithm = assignment.settings, assignment.parts[0].algorithm
    schedule, shape = settings.schedule(settings.schedules[0]), assignment.world.shape
    env = gymnasium.make(world.id, max_episode_steps=schedule.longest_trial)
    rng, actions = np.random.default_rng(0), list(range(shape[1]))
    agent = runpy.run_path(str(file))["Agent"](*shape, settings.scoring_gamma, rng)
    alpha, places = schedule.alpha.values[0], list(map(Step._fields.index, algorithm.parameters))
    steps, began = 0, time.process_time()
    # Trials from all through a run, since exploring and exploiting differ in cost.
    for epsilon in rng.permutation(schedule.epsilon.values).tolist():
        (state, _), action, over = env.reset(), None, False
        while not over:
            action = agent.act(state, actions, epsilon) if action is None else action
            after, reward, terminated, truncated, _ = env.step(action)
            looks_ahead = algorithm.target.looks_ahead and not terminated
            chosen = agent.act(after, actions, epsilon) if looks_ahead else None
            legal = [] if terminated else actions
            offered = state, action, reward, after, legal, chosen, alpha, epsilon
            agent.update(*[offered[place] for place in places])
            state, action, over, steps = after, chosen, terminated or truncated, steps + 1
        if steps >= STEPS_TO_TIME:
            break
    return (time.process_time() - began) / steps


def step_in_qgrade(file: Path, assignment: Assignment) -> float:
    clock: list[float] = []

    def note(label: str, done: int, total: int) -> None:
        if label == "Task 1: all runs" and done in (0, total):
            clock.append(machine_cpu_seconds())

    longer = replace(
        assignment, settings=assignment.settings.model_copy(update={"runs": RUNS_TO_TIME})
    )
    report = grade(read_submission(file), longer, Options("full", "native"), note)
    assert report.task1 and (report.engine, report.score) == ("compiled", report.max_score)
    return (clock[1] - clock[0]) / sum(played.steps for played in report.task1.sets)


def grading_seconds(file: Path, *options: object) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = ("run", file, "--sandbox", "native", "--out", out, *options)
        return statistics.median(timed_qgrade(*command)[1] for _ in range(REPEATS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=WORLDS)
    parser.add_argument("--algorithm", default="q-learning", choices=algorithms.names())
    options = parser.parse_args()
    alice = grading_seconds(ALICE, "--quick")
    print(f"Alice's quick grading on the robot's grid: {alice:.2f} s of CPU")
    print(f"{'':24} init   quick          default        a step   in Gymnasium")
    for name in options.worlds:
        with tempfile.TemporaryDirectory() as scratch:
            folder, file = Path(scratch, "lab"), Path(scratch, "agent.py")
            init = timed_qgrade("init", folder, "--world", name, "--algorithm", options.algorithm)[
                2
            ]
            assignment = load_assignment(folder)
            file.write_text(source_for(assignment))
            row = f"{name:24} {init:4.1f} s"
            for plan in (["--quick"], []):
                seconds = grading_seconds(file, "--assignment", folder, *plan)
                row += f" {seconds:.2f} s ({seconds / alice:.2f}x)"
            ours = step_in_qgrade(file, assignment)
            row += f" {ours * 1e9:4.0f} ns"
            if isinstance(world := assignment.settings.world, Gymnasium):
                theirs = step_in_gymnasium(file, assignment, world)
                row += f" {theirs * 1e9:7,.0f} ns: {theirs / ours:.0f}x less"
            print(row, flush=True)


if __name__ == "__main__":
    main()
