"""Decides which sets are scored and what their thresholds are, or refuses the assignment."""

import itertools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from grader.algorithms import Algorithm
from grader.calibration.reference_runs import (
    MAIN_VARIANTS,
    SEEDS,
    ReferenceRuns,
    Thresholds,
    variants_for,
)
from grader.calibration.results import (
    HiddenCalibration,
    ReferenceResult,
    SetCalibration,
    Task1Calibration,
)
from grader.calibration.sets import RUNS_PER_VARIANT, SetRuns, VariantResult, slowest
from grader.calibration.thresholds import lowest_threshold, threshold_below
from grader.errors import UserError
from grader.options import Progress
from grader.settings.model import Formulas, Settings
from grader.world_map import WorldMap
from reference.agent import new_run
from reference.algorithms import TEXTBOOK, Variant
from reference.experiment import Experiment
from reference.mdp import World
from reference.optimum import optimal_table
from reference.policy import (
    Route,
    Threshold,
    goal_chance,
    greedy_policy,
    greedy_route,
    meets,
    worth,
)
from reference.run import Run

CAP_OVER_SLOWEST = 3  # a correct agent's run is cut off only far past any that was seen
SMALLEST_CAP = 300_000  # a few milliseconds when compiled, so not worth saving
# The first that learns a hidden world is its model answer. Larger worlds need a slower decay, and
# those with obstacles a calmer start.
MODEL_ANSWERS = tuple(
    map(Formulas.both, ("exp(-0.015*k)", "exp(-0.001*k)", "exp(-0.0003*k)", "0.3"))
)
QUICK_STEPS = (200_000, 1_000_000)  # on the robot's grid, these part good schedules from fair ones
HIDDEN_STEP_CAP = 5_000_000
MARGIN_OVER_MODEL = 2  # so that settings as good as the model answer count as quick too


@dataclass(frozen=True)
class Calibrator:
    settings: Settings
    algorithm: Algorithm
    drawing: WorldMap
    progress: Progress

    def optimum(self, world: World, gamma: float) -> Route | None:
        """Return the optimal route, or None if even the exact policy never reaches a goal."""
        table = optimal_table(world, gamma)
        route = greedy_route(world, table, gamma)
        reaches_goal = not world.is_random or goal_chance(world, greedy_policy(world, table)) > 0
        return route if reaches_goal and route.total_reward is not None else None

    def solvable(self, world: World, gamma: float, name: str) -> Route:
        """Return the optimal route. Raises UserError if it reaches no goal."""
        if np.isinf(world.moves_to_goal()[world.starts > 0]).all():
            raise UserError("No correct agent can pass: no path leads from the start to a goal.")
        if route := self.optimum(world, gamma):
            return route
        route = greedy_route(world, optimal_table(world, gamma), gamma)
        where = f" ({self.drawing.spelled_out(route.loop or route.path)})" if route.path else ""
        raise UserError(
            f"No correct agent can pass on {name}: at gamma {gamma:g} even the exact optimum never "
            f"reaches a goal{where}. Raise the goal's reward, or change `gammas`."
        )

    def experiment(self, world: World, gamma: float, formulas: Formulas) -> Experiment:
        return Experiment(world, gamma, self.settings.schedule(formulas), self.algorithm.target)

    def public(self, world: World) -> Task1Calibration:
        """Calibrate Task 1.

        The scored sets are those in which every correct agent succeeds, or if there are none, those
        in which some do.
        """
        settings, label = self.settings, f"Calibrating Task 1 for {self.algorithm.title}"
        self.progress(f"Solving the world for {self.algorithm.title}", 0, 1)
        best = self.solvable(world, settings.scoring_gamma, "the Task 1 matrix")
        optima = {gamma: self.optimum(world, gamma) for gamma in settings.gammas}
        # Where the optimum loops, or learning has nothing to add, no threshold is low enough.
        least = {
            g: self._least(world, g, route) if route else math.inf for g, route in optima.items()
        }
        if min(least.values()) == math.inf:
            raise UserError(
                "Task 1 would show nothing in this world: a policy that needs no learning, such as "
                "one that always takes the same action, is as good as the optimum."
            )
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            variants = variants_for(world, self.algorithm)
            sets = [
                SetRuns(self.experiment(world, gamma, formulas), variants, least[gamma], pool)
                for gamma, formulas in settings.sets
            ]
            if not any(set_runs.shows_promise() for set_runs in sets):
                raise self._nobody_passes()
            tried = []
            for done, (gamma, formulas) in enumerate(settings.sets):
                self.progress(label, done, len(sets))
                tried.append(self._try_set(sets[done], formulas, optima[gamma]))

        passable = [any(record.reliable for record in records) for _, records in tried]
        failed = [any(record.failed for record in records) for _, records in tried]
        if not any(passable):
            raise self._nobody_passes()
        fair = [passes and not fails for passes, fails in zip(passable, failed, strict=True)]
        scored = zip(tried, fair if any(fair) else passable, strict=True)
        return Task1Calibration(
            optimal_total_reward=worth(best),
            optimal_path=self.drawing.numbers(best.path) or [],
            sets=[found.model_copy(update={"scored": counts}) for (found, _), counts in scored],
        )

    def _least(self, world: World, gamma: float, optimum: Route) -> float:
        """Return the lowest useful threshold. In a deterministic world, any goal counts."""
        return lowest_threshold(world, gamma, worth(optimum)) if world.is_random else -math.inf

    def _nobody_passes(self) -> UserError:
        """Return the error for an assignment in which no set can be scored."""
        return UserError(
            f"No correct agent can be sure to pass Task 1 with {self.algorithm.title}: in no set "
            f"does the reference succeed in {RUNS_PER_VARIANT} runs of {RUNS_PER_VARIANT}. Add a "
            'schedule that explores for longer, such as "exp(-0.001*k)" or { alpha = "0.1", '
            'epsilon = "max(0.05, 0.999^episode)" }, or raise `trials`.'
        )

    def _try_set(
        self, set_runs: SetRuns, formulas: Formulas, optimum: Route | None
    ) -> tuple[SetCalibration, list[VariantResult]]:
        """Calibrate one set, and return it with each variant's results."""
        experiment, threshold = set_runs.experiment, set_runs.least
        if optimum and math.isfinite(threshold):
            threshold = set_runs.highest_fair_threshold(worth(optimum))
        records = set_runs.records(threshold) if threshold < math.inf else []
        shown = Threshold(threshold if experiment.world.is_random else -math.inf, experiment.gamma)
        new_runs = (
            new_run(experiment, seed, TEXTBOOK, shown) for seed in range(self.settings.runs)
        )
        runs = list(set_runs.pool.map(Run.to_the_end, new_runs))
        reliable = sum(record.reliable for record in records)
        mean_steps = float(np.mean([run.episode_lengths for run in runs]))
        found = SetCalibration(
            gamma=experiment.gamma,
            schedule=str(formulas),
            longest_trial=experiment.schedule.longest_trial,
            optimum_loops=optimum is None,
            optimal_total_reward=optimum.total_reward if optimum else None,
            threshold=threshold if math.isfinite(threshold) else None,
            reference=ReferenceResult(
                runs=len(runs),
                goal_reached=sum(run.goal_reached for run in runs),
                functional=sum(meets(run.route(), shown) for run in runs),
                mean_steps_per_trial=round(mean_steps, 1),
            ),
            scored=False,
            step_cap=max(SMALLEST_CAP, CAP_OVER_SLOWEST * slowest(records, 100)),
            step_cap_after_a_mistake=max(SMALLEST_CAP, slowest(records, 90)),
            favours_variants=reliable < len(records),
            reliable_variants=(reliable, len(set_runs.variants)),
        )
        return found, records

    def model_answers(self) -> tuple[Formulas, ...]:
        """Return the schedules to try on a hidden world, in order."""
        return (*self.settings.own_answers, *MODEL_ANSWERS)

    def reference_runs(
        self, world: World, formulas: Formulas, thresholds: Thresholds
    ) -> ReferenceRuns:
        """Return the reference runs of one schedule in a hidden world."""
        experiment = self.experiment(world, self.settings.scoring_gamma, formulas)
        return ReferenceRuns(experiment, self.algorithm, thresholds, HIDDEN_STEP_CAP)

    def hidden(self, world: World, name: str) -> HiddenCalibration:
        """Calibrate a hidden world: find a schedule that learns it, and set limits by it."""
        gamma = self.settings.scoring_gamma
        optimum = self.solvable(world, gamma, name)
        least = self._least(world, gamma, optimum)
        variants = dict.fromkeys([TEXTBOOK, *MAIN_VARIANTS]) if least < math.inf else {}
        for variant, formulas in itertools.product(variants, self.model_answers()):
            thresholds = Thresholds.exact(worth(optimum), gamma)
            runs = self.reference_runs(world, formulas, thresholds)
            if not (is_exact := runs.experiment.settles):
                usual = self._usual_reward(runs, variant)
                if usual <= least:
                    continue
                top = max(least, threshold_below(usual, worth(optimum)))
                thresholds = Thresholds(Threshold(least, gamma), Threshold(top, gamma))
            if (steps := replace(runs, thresholds=thresholds).steps_to_learn(variant)) is None:
                continue
            quick = max(QUICK_STEPS[0], steps if is_exact else MARGIN_OVER_MODEL * steps)
            stretch = quick / QUICK_STEPS[0]
            return HiddenCalibration(
                optimal_total_reward=worth(optimum),
                optimal_path=self.drawing.numbers(optimum.path) or [],
                functional_threshold=least if world.is_random else None,
                optimal_threshold=None if is_exact else thresholds.optimal.total_reward,
                model_answer=str(formulas),
                model_steps=steps,
                variant=(variant.explores, variant.ties),
                step_cap=round(HIDDEN_STEP_CAP * stretch),
                quick_steps=(quick, round(QUICK_STEPS[1] * stretch)),
            )
        raise UserError(
            f"No correct agent can be expected to pass on {name}: the reference agent does not "
            f"learn it with any of {'; '.join(map(str, self.model_answers()))}."
        )

    def _usual_reward(self, runs: ReferenceRuns, variant: Variant) -> float:
        """Return the reward that three runs in four reach."""
        rewards = sorted(worth(runs.play(variant, seed).route()) for seed in range(SEEDS))
        return rewards[SEEDS // 4]
