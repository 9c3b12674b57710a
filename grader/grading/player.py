"""Plays runs of the student's agent in the sandbox, a stretch at a time."""

import itertools
import threading
from contextlib import suppress

import numpy as np

from grader.checks.history import BadTrace, as_held, claimed_array
from grader.checks.learning import starts_solved
from grader.grading.guests import PATIENCE, Guests, request
from grader.grading.outcome import Outcome, RunPlan, Trust
from grader.grading.probing import ProbeResults, tampered
from grader.grading.referee import Referee
from grader.sandbox.failures import AgentFailure, SandboxError
from grader.sandbox.guest import Guest
from reference.run import IllegalMove

MOST_SECONDS = 3600  # of the agent's own time, in all scored runs


class Player:
    """Plays runs for many threads at once."""

    def __init__(self, guests: Guests, probes: ProbeResults) -> None:
        self.probes = probes
        self._guests = guests
        self._ids = itertools.count()
        self._lock = threading.Lock()
        self._scored_seconds = 0.0

    def play(self, plan: RunPlan) -> Outcome:
        """Compiled if that works out, and otherwise interpreted: compiling never costs a mark."""
        return self.play_compiled(plan) or self.play_interpreted(plan)

    def play_compiled(self, plan: RunPlan) -> Outcome | None:
        if (guest := self._guests.compiled) is not None and guest.usable:
            with suppress(AgentFailure, BadTrace, IllegalMove):
                outcome = self._play(guest, plan, compiled=True)
                return None if outcome.trust is Trust.UNLEARNED else outcome
        return None

    def play_interpreted(self, plan: RunPlan) -> Outcome:
        try:
            with self._guests.lease() as guest:
                return self._play(guest, plan, compiled=False)
        except AgentFailure as failure:
            return Outcome(failure=failure)
        except BadTrace as error:
            return Outcome(failure=tampered(error))
        except IllegalMove:
            return Outcome(failure=tampered(BadTrace("it held an illegal move")))

    def _play(self, guest: Guest, plan: RunPlan, compiled: bool) -> Outcome:
        run, shape = next(self._ids), plan.world.shape
        start = request(
            "start",
            plan.course,
            run=run,
            gamma=plan.gamma,
            seed=plan.seed,
            idle_moves=plan.idle_moves,
            compiled=compiled,
        )
        try:
            first = claimed_array(
                guest.ask(start, patience=PATIENCE).arrays, "table", np.float64, shape
            )
            if starts_solved(plan.world, as_held(first, first, plan.world)):
                return Outcome(trust=Trust.PRELOADED)
            referee = Referee(plan, first, self.probes)
            while steps := referee.next_stretch(compiled):
                advance = request("advance", run=run, steps=steps, parallel=compiled)
                reply = guest.ask(advance, patience=PATIENCE)
                actions = claimed_array(reply.arrays, "actions", np.uint8)
                table = claimed_array(reply.arrays, "table", np.float64, shape)
                referee.take(steps, actions, table, reply.fields["seconds"])
                self._spend(reply.fields["seconds"] if plan.step_cap else 0.0)
            return referee.outcome()
        finally:
            if guest.usable:
                guest.ask(request("forget", run=run, parallel=compiled), patience=PATIENCE)

    def _spend(self, seconds: float) -> None:
        with self._lock:
            self._scored_seconds += seconds
            if self._scored_seconds > MOST_SECONDS:
                raise SandboxError(f"The agent was still playing after {MOST_SECONDS} seconds.")
