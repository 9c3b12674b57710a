"""Answers the host's requests. Each method below is one `op`."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from ..loading.loader import Loader
from ..loop import Course
from ..wire.message import Message
from .choices import describe_methods, tabulate_choices
from .interpreted import InterpretedRun, Moves
from .probe import Recorder, fill_table
from .seeding import seed_everything, take_over_entropy


class Session:
    def __init__(self, alive: Callable[[], None]) -> None:
        self.files: dict[str, str] = {}
        self._alive = alive
        self._runs: dict[int, Any] = {}
        self._probe_errors: dict[str, Exception] = {}

    def handle(self, request: Message) -> Message:
        operation: Callable[[Message], Message] = getattr(self, f"_{request.fields['op']}")
        return operation(request)

    def _load(self, request: Message) -> Message:
        self.files = request.fields["files"]
        take_over_entropy()
        np.seterr(all="ignore")  # a runaway table would otherwise format a warning at every step
        self._loader = Loader(self.files, request.fields["entry"], self._alive)
        methods = describe_methods(self._fresh_module(0).Agent)
        return Message({"notes": self._loader.notes, "methods": methods})

    def _choices(self, request: Message) -> Message:
        threshold, longest = request.fields["threshold"], request.fields["longest"]
        return tabulate_choices(self._fresh_module(0), threshold, longest, self._alive)

    def _probe(self, request: Message) -> Message:
        fields, course = request.fields, _course(request)
        agent = self._new_agent(course, fields["gamma"], fields["seed"])
        if fields["fill"]:
            fill_table(agent, course.rewards.reshape(-1, course.n_actions))
        recorder = Recorder(agent, course, fields["seed"], fields["skip"])
        self._probe_errors = recorder.errors
        return recorder.play(course, fields["steps"], self._alive)

    def _raise_again(self, request: Message) -> Message:
        """Fail as a method did in the last probe, so that the failure gets described."""
        raise self._probe_errors[request.fields["method"]]

    def _compile(self, request: Message) -> Message:
        from ..compiler import NotCompilable, compile_agent

        course, seed = _course(request), request.fields["seed"]
        try:
            self._compiled = compile_agent(
                lambda gamma: self._new_agent(course, gamma, seed), course, self.files, self._alive
            )
        except NotCompilable as refusal:
            return Message({"text": refusal.reason, "file": refusal.file, "line": refusal.line})
        return Message({"compiled": True})

    def _start(self, request: Message) -> Message:
        fields, course = request.fields, _course(request)
        agent = self._new_agent(course, fields["gamma"], fields["seed"])
        if fields["idle_moves"]:
            start, moves = int(course.starts[0]), Moves(course)
            for _ in range(fields["idle_moves"]):
                agent.act(start, moves.legal(start), 1.0)
        run = self._runs[fields["run"]] = (
            self._compiled.start(agent, course)
            if fields["compiled"]
            else InterpretedRun(agent, course, self._alive)
        )
        return Message({}, {"table": run.table()})

    def _advance(self, request: Message) -> Message:
        run = self._runs[request.fields["run"]]
        actions = run.advance(request.fields["steps"])
        return Message({}, {"actions": actions, "table": run.table()})

    def _forget(self, request: Message) -> Message:
        self._runs.pop(request.fields["run"], None)
        return Message()

    def _fresh_module(self, seed: int) -> ModuleType:
        seed_everything(seed, 0)
        return self._loader.load()

    def _new_agent(self, course: Course, gamma: float, seed: int) -> Any:
        agent_class = self._fresh_module(seed).Agent
        seed_everything(seed, 1)
        rng = np.random.default_rng(seed)
        agent = agent_class(len(course.terminal), course.n_actions, float(gamma), rng)
        seed_everything(seed, 2)  # an agent that seeds the global generators still varies by run
        return agent


def _course(request: Message) -> Course:
    tables = (np.array(request.arrays[name]) for name in Course._fields[1:])
    return Course(request.fields["n_actions"], *tables)
