"""Plays runs of the student's agent in the sandbox, a batch of steps at a time."""

import itertools
import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from grader.checks.capabilities import Capabilities
from grader.checks.examination import ProbeResults
from grader.checks.history import BadTrace, as_held, claimed_array
from grader.checks.prediction import is_hopeless
from grader.checks.probes import Probe, for_a_training_loop
from grader.checks.referee import Referee, judge_training_loop, starts_solved
from grader.checks.runs import (
    CREDIT,
    SHORT_RUN_STEPS,
    Outcome,
    Result,
    RunPlan,
    ScoredRun,
    Trust,
    mark,
    was_not_learned,
)
from grader.grading.pool import PATIENCE, GuestPool, request, request_to_play
from grader.grading.probe_player import NotLearned, history_of, request_to_record, tampered
from grader.sandbox.failures import AgentFailure, SandboxError
from grader.sandbox.guest import Guest
from reference.algorithms import FIRST_TIE, LAST_TIE, RANDOM_TIE
from reference.experiment import Experiment
from reference.schedules import Rates, Schedule

# docs/marks.md derives the budget for luck from these.
RUNS_AFTER_A_MISTAKE, RUNS_IF_CORRECT = 3, 10
IDLE_MOVES = 101  # a prime, so that no cycle of an agent's own draws is likely to undo the shift
MOST_RECORDED_STEPS = 500_000  # each is recorded, so a run needs memory by the step
TIES_TO_SEE = 40  # moves, of which random ones are all the first action 1 time in 10^12
MOST_SECONDS = 3600  # of the agent's own time, in all scored runs


class Player:
    """Plays runs for many threads at once."""

    def __init__(self, guests: GuestPool, probes: ProbeResults) -> None:
        self.probes = probes
        self._guests, self._assignment = guests, guests.assignment
        self._owns_loop = Capabilities.of(guests.assignment, guests.part).owns_loop
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._scored_seconds = 0.0

    def attempt(self, scored_run: ScoredRun) -> Result:
        """Play runs one after another, until no further run could raise the mark."""
        is_correct = self.probes.passed
        outcomes: list[Outcome] = []
        for run in range(RUNS_IF_CORRECT if is_correct else RUNS_AFTER_A_MISTAKE):
            # An agent that seeds itself repeats its run, until idle moves have shifted its stream.
            idle = IDLE_MOVES * run if run > 1 and _same_run(*outcomes[:2]) else 0
            seed = self._assignment.seed(*scored_run.label, run)
            outcomes.append(self.play(replace(scored_run.plan, seed=seed, idle_moves=idle)))
            if self._is_last(outcomes[-1], scored_run) or was_not_learned(outcomes):
                break
        return mark(scored_run, outcomes, is_correct)

    def _is_last(self, outcome: Outcome, scored_run: ScoredRun) -> bool:
        if outcome.failure:
            return outcome.failure.code in ("timeout", "out-of-memory")
        if outcome.was_stopped:
            return True
        verdict = self.probes.update
        can_follow = verdict.follows if self._owns_loop else verdict.rule
        has_most_credit = outcome.credit >= CREDIT[Trust.REPLAYED if can_follow else Trust.CLAIMED]
        will_be_excused = self._owns_loop and self.probes.passed
        return has_most_credit and (
            will_be_excused or scored_run.reached(outcome) == scored_run.top
        )

    def play(self, plan: RunPlan) -> Outcome:
        """Play a run compiled, or interpreted if that fails, so compiling never costs points."""
        return self.play_compiled(plan) or self.play_interpreted(plan)

    def play_compiled(self, plan: RunPlan) -> Outcome | None:
        if (guest := self._guests.compiled) is not None and guest.usable:
            with suppress(AgentFailure, BadTrace):
                outcome = self._play(guest, plan, compiled=True)
                return None if outcome.trust is Trust.UNLEARNED else outcome
        return None

    def play_interpreted(self, plan: RunPlan) -> Outcome:
        try:
            with self._guests.lease() as guest:
                if self._owns_loop:
                    return self._play_training_loop(guest, plan)
                return self._play(guest, plan, compiled=False)
        except NotLearned:
            return Outcome(trust=Trust.UNLEARNED)
        except AgentFailure as failure:
            return Outcome(failure=failure)
        except BadTrace as error:
            return Outcome(failure=tampered(error))

    @cached_property
    def tie_breaking(self) -> int:
        """Return which of several equally good actions the agent takes, as a Variant's `ties`."""
        world, algorithm = self._assignment.world, self.probes.algorithm
        zero = Rates(np.zeros(1))
        experiment = Experiment(world, 0.9, Schedule(zero, zero, TIES_TO_SEE, 1), algorithm.target)
        conditions, run = experiment.conditions(0), next(self._ids)
        how = {"run": run, "gamma": 0.9, "seed": 0, "idle_moves": 0, "compiled": False}
        with suppress(AgentFailure, BadTrace), self._guests.lease() as guest:
            guest.ask(request_to_play("start", conditions, algorithm.parameters, **how))
            reply = guest.ask(request("advance", run=run, steps=TIES_TO_SEE), patience=PATIENCE)
            table = claimed_array(reply.arrays, "table", np.float64, world.shape)
            # An agent that looks ahead also chooses an action in each next state.
            actions = claimed_array(reply.arrays, "actions", np.uint8)
            legal = [np.flatnonzero(world.legal[start]) for start in conditions.starts]
            chosen = actions[:: 2 if algorithm.target.looks_ahead else 1].tolist()
            is_tied = np.ptp(table[world.start, world.legal[world.start]]) == 0
            for ties, index in ((FIRST_TIE, 0), (LAST_TIE, -1)):
                if is_tied and chosen == [options[index] for options in legal]:
                    return ties
        return RANDOM_TIE

    def _play_training_loop(self, guest: Guest, plan: RunPlan) -> Outcome:
        experiment, episodes = plan.experiment, plan.experiment.schedule.trials
        conditions = for_a_training_loop(experiment.conditions(plan.seed))
        steps = min(plan.step_cap or MOST_RECORDED_STEPS, MOST_RECORDED_STEPS)
        run = Probe("run", experiment.world, conditions, experiment.gamma, steps, episodes)
        ask = request_to_record(
            run, self.probes.algorithm, plan.seed, self._guests.table_location, may_be_cut=True
        )
        reply = guest.ask(ask, patience=PATIENCE)
        self._spend(seconds := reply.fields["seconds"])
        return judge_training_loop(history_of(run, reply), plan, self.probes.update, seconds)

    def _play(self, guest: Guest, plan: RunPlan, compiled: bool) -> Outcome:
        run, world, algorithm = next(self._ids), plan.experiment.world, self.probes.algorithm
        conditions = replace(plan.experiment, target=algorithm.target).conditions(plan.seed)
        start = request_to_play(
            "start",
            conditions,
            algorithm.parameters,
            run=run,
            gamma=plan.experiment.gamma,
            seed=plan.seed,
            idle_moves=plan.idle_moves,
            compiled=compiled,
        )
        referee = None
        try:
            started = guest.ask(start, patience=PATIENCE)
            first = claimed_array(started.arrays, "table", np.float64, world.shape)
            held, learns = as_held(first, first, world), self.probes.update.is_right
            lowest = plan.lowest_threshold
            if starts_solved(world, held, lowest, learns):
                return Outcome(trust=Trust.PRELOADED, compiled=compiled)
            referee = Referee(plan, conditions, first, self.probes.update)
            while steps := referee.next_stretch(compiled):
                if referee.steps <= SHORT_RUN_STEPS < referee.steps + steps:
                    so_far = referee.outcome(compiled)
                    fails = so_far.trust is Trust.REPLAYED and not so_far.meets(lowest)
                    if fails and is_hopeless(plan, held, self.probes):
                        return replace(so_far, was_stopped=True)
                advance = request("advance", run=run, steps=steps, parallel=compiled)
                reply = guest.ask(advance, patience=PATIENCE)
                actions = claimed_array(reply.arrays, "actions", np.uint8)
                table = claimed_array(reply.arrays, "table", np.float64, world.shape)
                referee.take(steps, actions, table, reply.fields["seconds"])
                self._spend(reply.fields["seconds"] if plan.step_cap else 0.0)
            return referee.outcome(compiled)
        except AgentFailure as failure:
            if compiled:
                raise
            return Outcome(referee.steps if referee else 0, failure=failure)
        finally:
            if guest.usable:
                guest.ask(request("forget", run=run, parallel=compiled), patience=PATIENCE)

    def _spend(self, seconds: float) -> None:
        with self._lock:
            self._scored_seconds += seconds
            if self._scored_seconds > MOST_SECONDS:
                raise SandboxError(f"The agent was still playing after {MOST_SECONDS} seconds.")


def _same_run(one: Outcome, other: Outcome) -> bool:
    return (
        one.table is not None and other.table is not None and np.array_equal(one.table, other.table)
    )
