"""Train your agent in the homework's world, in plain Python, where print and a debugger work.

    python train.py               one run, until it succeeds; Ctrl-C ends it earlier
    python train.py --steps 20    only its start, to read what you print
    python train.py --runs 10     how often does it succeed?

In a notebook:

    from train import plot, show, train
    run = train(Agent, trials=500)
    show(run); plot(run); run.agent.q
"""

import argparse
import io
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from grader.kit.training.homework import Homework, Part, Rate
from grader.kit.training.playing import Run, new_run, play_episodes
from grader.kit.training.showing import Progress, outcome, plot, show
from reference.policy import worth

__all__ = ["plot", "show", "train"]

HOMEWORK = Homework.load()


def train(
    agent_class: Any,
    *,
    set: int | None = None,
    gamma: float | None = None,
    alpha: Rate | None = None,
    epsilon: Rate | None = None,
    trials: int | None = None,
    steps: int | None = None,
    seed: int = 1,
    quiet: bool = False,
    until_success: bool = False,
) -> Run:
    """Play one run of a new agent.

    `set` is a row of the handout's Task 1 table, and gives whatever settings you leave out.
    A rate is a number, a formula such as "1/k", or a function as in Task 2.
    With `steps`, the run stops after so many. With `until_success`, it stops once its policy has
    settled on a path to the goal, as a scored run does.
    """
    part = _part_of(agent_class)
    if set is not None and not 1 <= set <= len(HOMEWORK.sets):
        raise ValueError(f"the sets are numbered from 1 to {len(HOMEWORK.sets)}")
    set_gamma, set_alpha, set_epsilon = HOMEWORK.sets[(set or part.usual_set) - 1]
    gamma = set_gamma if gamma is None else float(gamma)
    alpha = set_alpha if alpha is None else alpha
    epsilon = set_epsilon if epsilon is None else epsilon
    conditions = HOMEWORK.conditions(part, alpha, epsilon, trials or HOMEWORK.trials, seed)
    if not quiet:
        rates = ["your own" if callable(rate) else rate for rate in (alpha, epsilon)]
        print(f"{part.title}: gamma {gamma:g}, alpha {rates[0]}, epsilon {rates[1]}", flush=True)
    run = new_run(HOMEWORK, part, agent_class, gamma, seed)
    progress = (lambda run: None) if quiet else Progress()
    play_episodes(run, conditions, steps, until_success and part.settles, progress)
    return run


def _part_of(agent_class: Any) -> Part:
    """Return the part of the homework that a class belongs to, going by its name."""
    for part in HOMEWORK.parts:
        if len(HOMEWORK.parts) == 1 or part.class_name == agent_class.__name__:
            return part
    raise ValueError(f"call the class {' or '.join(part.class_name for part in HOMEWORK.parts)}")


def _count(text: str) -> int:
    """Parse a positive whole number from the command line."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("--runs", type=_count, default=1, help="new agents to train (1)")
    option("--trials", type=_count, help=f"play exactly so many (up to {HOMEWORK.trials})")
    option("--steps", type=_count, help="stop a run after so many steps")
    sets = range(1, len(HOMEWORK.sets) + 1)
    option("--set", type=int, choices=sets, help="a row of the handout's table (a scored one)")
    option("--gamma", type=float, help="in place of the set's")
    option("--alpha", help='a number, or a formula such as "1/k", in place of the set\'s')
    option("--epsilon", help="likewise")
    if HOMEWORK.has_task2:
        option("--task2", action="store_true", help="use your own GAMMA, alpha and epsilon")
    if len(HOMEWORK.parts) > 1:
        option("--algorithm", choices=[part.name for part in HOMEWORK.parts], help="only this one")
    option("--seed", type=_count, default=1, help="another seed gives other runs (1)")
    option("--plot", default="train.png", help="where matplotlib saves the plot (train.png)")
    parser.set_defaults(task2=False, algorithm=None)
    options = parser.parse_args()
    for formula in filter(None, (options.alpha, options.epsilon)):
        try:
            HOMEWORK.conditions(HOMEWORK.parts[0], options.alpha or 1, formula, 1, 0)
        except ValueError as error:
            parser.error(str(error))
    return options


def _train_part(student: Any, part: Part, options: argparse.Namespace) -> list[Run]:
    """Train and show one part's agent, and return its runs with the best first."""
    settings = {name: getattr(options, name) for name in ("gamma", "alpha", "epsilon")}
    if options.task2:
        own = {"gamma": student.GAMMA, "alpha": student.alpha, "epsilon": student.epsilon}
        settings = {name: own[name] if given is None else given for name, given in settings.items()}
    extent = {name: getattr(options, name) for name in ("set", "trials", "steps")}
    extent["until_success"] = not (options.trials or options.task2)
    agent_class, runs = getattr(student, part.class_name), []
    for number in range(options.runs):
        run = train(agent_class, seed=options.seed + number, quiet=number > 0, **extent, **settings)
        runs.append(run)
        if options.runs > 1:
            print(f"Run {number + 1}: {outcome(run, run.result)}", flush=True)
        if run.interrupted:
            break
    runs.sort(key=lambda run: worth(run.result.route), reverse=True)
    show(runs[0])

    threshold = part.thresholds[(options.set or part.usual_set) - 1]
    if not HOMEWORK.world.is_random:
        functional = sum(run.result.route.total_reward is not None for run in runs)
        print(f"Functional runs: {functional} of {len(runs)}.\n")
    elif threshold is not None and all(value is None for value in settings.values()):
        functional = sum(worth(run.result.route) >= threshold for run in runs)
        print(f"Functional runs, which earn {threshold:.4g}: {functional} of {len(runs)}.\n")
    return runs


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no Greek letters, say
        sys.stdout.reconfigure(errors="backslashreplace")
    options, student = _options(), import_module("agent")
    runs: list[Run] = []
    for part in HOMEWORK.parts:
        if options.algorithm in (None, part.name) and not any(run.interrupted for run in runs):
            runs += _train_part(student, part, options)
    if find_spec("matplotlib"):
        import_module("matplotlib").use("agg")  # a file needs no window
        plot(*runs).savefig(options.plot, dpi=150)
        print(f"Wrote {options.plot}.")
    else:
        print("For a plot: python -m pip install matplotlib")


if __name__ == "__main__":
    main()
