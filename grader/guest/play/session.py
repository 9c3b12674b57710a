"""Answers the host's requests. Each method below is one `op`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from types import ModuleType
from typing import Any

import numpy as np

from ..loading.imports import ADAPTER
from ..loop import Conditions
from ..tracing.origins import answer
from ..tracing.tracer import Tracer
from ..wire.message import Message
from ..workspace import Workspace
from .blame import with_blame
from .calls import Calls
from .changes import Changes, OwnEntryChanges
from .load_info import describe_methods, describe_names, tabulate_choices
from .probe import Recorder, fill_table
from .seeding import seed_everything
from .student import InterpretedRun, Moves, Student
from .table_location import TableLocation, find
from .training_loop import Recording

RecordProbe = Callable[[Message, type[Changes], Tracer | None], tuple[Message, bool]]


class Session:
    def __init__(self, alive: Callable[[], None], working_folder: str) -> None:
        self.files: dict[str, str] = {}  # the student's
        self._alive, self._working_folder = alive, working_folder
        self._runs: dict[int, Any] = {}
        self._probe_errors: dict[str, Exception] = {}

    def handle(self, request: Message) -> Message:
        operation: Callable[[Message], Message] = getattr(self, f"_{request.fields['op']}")
        try:
            return operation(request)
        except Exception as error:
            raise with_blame(error, self.files) from None

    def _receive(self, request: Message) -> Message:
        self.files = request.fields["files"]
        self._workspace = Workspace(request, self._working_folder, self._alive)
        self._all_files = self._workspace.source.texts
        self._has_adapter = ADAPTER in self._all_files
        return Message()

    def _prepare(self, request: Message) -> Message:
        """Turn to one part of the homework, without running any of the student's code."""
        fields = self._setup = request.fields
        self._shape = fields["shape"][0], fields["shape"][1]
        self._kind = OwnEntryChanges if self._has_adapter else Changes
        self._loader = self._workspace.loader(fields["options"])
        return Message({"versions": self._loader.versions})

    def _load(self, request: Message) -> Message:
        module, notes = self._fresh_module(0), {"notes": self._loader.notes}
        if self._has_adapter:
            return Message(notes | describe_names(module, self._shape))
        agent_class = getattr(module, self._setup["graded"])
        methods = describe_methods(agent_class, self._setup["update_arguments"])
        return Message({**notes, "methods": methods})

    def _versions(self, request: Message) -> Message:
        return Message({"versions": self._workspace.loader(request.fields["options"]).versions})

    def _begin_test(self, request: Message) -> Message:
        loader = self._workspace.loader(request.fields["options"])
        self._calls = Calls(self._workspace, loader, request.fields["seed"], self.files)
        return Message()

    def _call(self, request: Message) -> Message:
        return self._calls.answer(request)

    def _choices(self, request: Message) -> Message:
        fields = request.fields
        limits = fields["threshold"], fields["longest"], fields["episodes"]
        return tabulate_choices(self._fresh_module(0), *limits, self._alive)

    def _probe(self, request: Message) -> Message:
        """With `trace`, the arguments of a Tracer, the answer is a line of the source."""
        record: RecordProbe = self._record_own_loop if self._setup["owns_loop"] else self._record
        if "trace" in request.fields:
            tracer = Tracer(self.files, *request.fields["trace"])
            if tracer.step < 0:  # a first run finds the step at which a training loop fails
                with suppress(Exception):
                    record(request, Changes, tracer)
                tracer.step = tracer.steps_played
            try:
                record(request, Changes, tracer)
            except Exception as error:
                tracer.error = tracer.error or error
            sys.settrace(None)
            return Message(answer(tracer))
        reply, missed_some = record(request, self._kind, None)
        if missed_some:
            self._kind = Changes
            reply, _ = record(request, Changes, None)
        return reply

    def _record(
        self, request: Message, kind: type[Changes], tracer: Tracer | None
    ) -> tuple[Message, bool]:
        fields, conditions = request.fields, _conditions(request)
        student = self._new_student(request, fields["gamma"])
        if fields["fill"]:
            first_outcomes = conditions.rewards[:: conditions.n_outcomes]
            fill_table(student.agent, first_outcomes.reshape(student.shape))
        changes = kind(student.held, student.shape)
        recorder = Recorder(student, conditions, changes, fields["seed"], fields["skip"], tracer)
        self._probe_errors = recorder.errors
        reply = recorder.play(fields["steps"], self._alive)
        reply.fields["calls"] = recorder.calls
        return reply, changes.missed_some

    def _record_own_loop(
        self, request: Message, kind: type[Changes], tracer: Tracer | None
    ) -> tuple[Message, bool]:
        """The host keeps `table_location`, so that every sandbox reads the same variable."""
        fields = request.fields

        def run(table_location: TableLocation | None) -> tuple[Recording, Any]:
            env = self._new_env(fields["seed"])
            train = getattr(self._fresh_module(fields["seed"], env), self._setup["graded"])
            seed_everything(fields["seed"], 2)
            recording = env.episodes = Recording(
                _conditions(request), fields["steps"], table_location, kind, tracer, self._alive
            )
            call = partial(train, env, fields["gamma"], *_first_rates(request), fields["episodes"])
            return recording, recording.table_from(call, fields["episodes"], fields["may_be_cut"])

        table_location = (
            TableLocation(*fields["table_location"]) if fields["table_location"] else None
        )
        if table_location is None:
            recording, table = run(None)
            table_location = find(table, recording.last_callers, self._shape)
        if table_location is not None:
            recording, table = run(table_location)
        reply = recording.finish(table)
        reply.fields["table_location"] = table_location
        return reply, bool(recording.changes and recording.changes.missed_some)

    def _raise_again(self, request: Message) -> Message:
        """Fail as a method did in the last probe, so that the failure gets described."""
        raise self._probe_errors[request.fields["method"]]

    def _compile(self, request: Message) -> Message:
        from ..compiler import NotCompilable, compile_agent

        new_student = partial(self._new_student, request, for_a_task=True)
        try:
            self._compiled = compile_agent(
                new_student, _conditions(request), self._all_files, self._alive
            )
        except NotCompilable as refusal:
            return Message({"text": refusal.reason, "file": refusal.file, "line": refusal.line})
        return Message({"compiled": True})

    def _start(self, request: Message) -> Message:
        fields, conditions = request.fields, _conditions(request)
        student = self._new_student(request, fields["gamma"], for_a_task=True)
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
        """Play more steps of a run, and reply with the actions taken and the table."""
        run = self._runs[request.fields["run"]]
        actions = run.advance(request.fields["steps"])
        return Message({}, {"actions": actions, "table": run.table()})

    def _forget(self, request: Message) -> Message:
        self._runs.pop(request.fields["run"], None)
        return Message()

    def _new_env(self, seed: int) -> Any:
        from .env import Env

        env = Env(self._shape, self._setup["longest_trial"], seed, self._setup["original"])
        env.students_code = self._loader.used_code
        return env

    def _fresh_module(self, seed: int, env: Any = None) -> ModuleType:
        """Begin a run. Its `gym.make` gives `env`, or one that is made when first asked for."""
        make_env = cache(lambda: env or self._new_env(seed))
        return self._loader.graded_module(self._workspace.begin_run(self._loader, seed, make_env))

    def _new_student(self, request: Message, gamma: float, for_a_task: bool = False) -> Student:
        seed = request.fields["seed"]
        shape = len(request.arrays["terminal"]), request.fields["n_actions"]
        agent_class = getattr(self._fresh_module(seed), self._setup["graded"])
        seed_everything(seed, 1)
        rates = _first_rates(request) if self._setup["steady_rates"] else ()
        agent = agent_class(*shape, float(gamma), np.random.default_rng(seed), *rates)
        self._workspace.source.ignores_errors_in_logs = for_a_task
        seed_everything(seed, 2)  # an agent that seeds the global generators still varies by run
        return Student(agent, request.fields["parameters"], shape)


def _conditions(request: Message) -> Conditions:
    given = request.fields | {name: np.array(array) for name, array in request.arrays.items()}
    return Conditions._make(given[name] for name in Conditions._fields)


def _first_rates(request: Message) -> tuple[float, float]:
    return float(request.arrays["alphas"][0]), float(request.arrays["epsilons"][0])
