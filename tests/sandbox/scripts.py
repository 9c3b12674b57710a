"""Running a script in a sandbox as if it were a student's."""

import textwrap

import pytest

from grader.guest.wire.message import Message
from grader.sandbox.choose import choose_sandbox
from grader.sandbox.failures import AgentFailure
from grader.sandbox.limits import Limits

LIMITS = Limits(memory_mb=640, deadline_seconds=120)


def start(name, threads=0, limits=LIMITS):
    return choose_sandbox(name, limits).start(threads, "selftest")


def run(guest, script, patience=10, **names):
    request = Message({"script": textwrap.dedent(script).strip(), **names})
    return guest.ask(request, patience=patience).fields["result"]


def failure_of(guest, script, patience=10, **names):
    with pytest.raises(AgentFailure) as caught:
        run(guest, script, patience, **names)
    return caught.value
