"""Answers the host's requests. Each method below is one `op`."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from ..loading.loader import Loader
from ..loop import Conditions
from ..wire.message import Message
from .choices import describe_methods, tabulate_choices
from .interpreted import InterpretedRun
from .probe import Recorder, fill_table
from .seeding import seed_everything, take_over_entropy
from .student import Moves, Student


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
        fields = request.fields
        self.files, self._class_name = fields["files"], fields["class_name"]
        take_over_entropy()
        np.seterr(all="ignore")  # a runaway table would otherwise format a warning at every step
        self._loader = Loader(self.files, fields["entry"], self._class_name, self._alive)
        methods = describe_methods(self._fresh_class(0), fields["update_arguments"])
        return Message({"notes": self._loader.notes, "methods": methods})

    def _choices(self, request: Message) -> Message:
        fields = request.fields
        limits = fields["threshold"], fields["longest"], fields["episodes"]
        return tabulate_choices(self._fresh_module(0), *limits, self._alive)

    def _probe(self, request: Message) -> Message:
        fields, conditions = request.fields, _conditions(request)
        student = self._new_student(request, fields["gamma"])
        if fields["fill"]:
            first_outcomes = conditions.rewards[:: conditions.n_outcomes]
            fill_table(student.agent, first_outcomes.reshape(student.shape))
        recorder = Recorder(student, conditions, fields["seed"], fields["skip"])
        self._probe_errors = recorder.errors
        return recorder.play(fields["steps"], self._alive)

    def _raise_again(self, request: Message) -> Message:
        """Fail as a method did in the last probe, so that the failure gets described."""
        raise self._probe_errors[request.fields["method"]]

    def _compile(self, request: Message) -> Message:
        from ..compiler import NotCompilable, compile_agent

        new_student = partial(self._new_student, request)
        try:
            self._compiled = compile_agent(
                new_student, _conditions(request), self.files, self._alive
            )
        except NotCompilable as refusal:
            return Message({"text": refusal.reason, "file": refusal.file, "line": refusal.line})
        return Message({"compiled": True})

    def _start(self, request: Message) -> Message:
        fields, conditions = request.fields, _conditions(request)
        student = self._new_student(request, fields["gamma"])
        if fields["idle_moves"]:
            start, moves = int(conditions.starts[0]), Moves(conditions)
            for _ in range(fields["idle_moves"]):
                student.act(start, moves.legal(start), 1.0)
        run = self._runs[fields["run"]] = (
            self._compiled.start(student, conditions)
            if fields["compiled"]
            else InterpretedRun(student, conditions, self._alive)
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

    def _fresh_class(self, seed: int) -> Any:
        return getattr(self._fresh_module(seed), self._class_name)

    def _new_student(self, request: Message, gamma: float) -> Student:
        seed = request.fields["seed"]
        shape = len(request.arrays["terminal"]), request.fields["n_actions"]
        agent_class = self._fresh_class(seed)
        seed_everything(seed, 1)
        agent = agent_class(*shape, float(gamma), np.random.default_rng(seed))
        seed_everything(seed, 2)  # an agent that seeds the global generators still varies by run
        return Student(agent, request.fields["parameters"], shape)


def _conditions(request: Message) -> Conditions:
    given = request.fields | {name: np.array(array) for name, array in request.arrays.items()}
    return Conditions._make(given[name] for name in Conditions._fields)
