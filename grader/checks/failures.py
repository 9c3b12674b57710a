"""Findings for code that does not run: what happened, where, and what to look at."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from grader.assignment.model import Assignment
from grader.checks.faults import placed
from grader.checks.introduction import Introduction
from grader.findings import CheckId, Finding
from grader.sandbox.failures import MAX_TEXT, AgentFailure, printable

FROM_ZERO = "In code, states and actions always count from 0."
HINTS = {
    "crash": "Call the method yourself with a small example, and read the traceback.",
    "timeout": "Look for a loop whose condition can stay true, or slow work done at every step.",
    "out-of-memory": "Look for something that grows at every step, or an array of a huge size.",
    "syntax-error": "Run the file with Python 3 before handing it in.",
    "missing-agent": "Hand in agent.py, with the class named as the handout says.",
    "illegal-action": (
        "act must return one of the numbers in `actions`: not its position in that list, and not "
        "any of the n_actions."
    ),
}
_HINTS_WITH_AN_ADAPTER = {
    "missing-agent": "Hand in {file}, with everything named as in the starter code.",
    "illegal-action": "Follow each path through the code that chooses a move. What does it give?",
}
_PYTHON_2 = re.compile(r"'(xrange|raw_input|has_key|iteritems|itervalues|iterkeys|maxint)'")
_VERBS = {"timeout": "ran out of time", "out-of-memory": "ran out of memory"}


def failure_finding(
    failure: AgentFailure,
    check: CheckId | Literal["any"],
    source: Mapping[str, str],
    assignment: Assignment,
    off_by_one: bool = False,
) -> Finding:
    """Only for failures of the public phase, since it quotes the sandbox."""
    settings, has_adapter = assignment.settings, assignment.adapter is not None
    subjects = {None: "Your code" if has_adapter else "The agent", "<module>": "Loading the file"}
    subject = subjects.get(failure.function, failure.function)
    message = f"{subject} {_VERBS.get(failure.code, 'failed')}: {failure.text}"
    hint = HINTS[failure.code]
    if failure.call:
        message = f"{message.rstrip('.')}. The call was agent.{failure.call}."
        hint = "Make an agent, paste that call, and read the traceback."
    if failure.code == "illegal-action":
        message = f"{failure.text}{'' if has_adapter else ', which is not in that list'}."
    if has_adapter and failure.code in _HINTS_WITH_AN_ADAPTER:
        hint = _HINTS_WITH_AN_ADAPTER[failure.code].format(file=", ".join(settings.submit))
    if failure.error_type == "ModuleNotFoundError":
        packages = ", ".join(["the standard library", "numpy", *settings.packages])
        hint = f"The grader has these packages only: {packages}. Hand in your own modules too."
    elif _PYTHON_2.search(failure.text):
        hint = "That is Python 2. The grader runs Python 3."
    elif off_by_one or _counts_from_one(failure, assignment.world.shape):
        message, hint = f"{message.rstrip('.')}. The numbering looks off by one.", FROM_ZERO
    elif re.search("empty (sequence|iterable)|argument is empty|zero-size array", failure.text):
        hint = "Which list can be empty here? A terminal state has no actions."
    elif "NoneType" in failure.text and failure.function == "update":
        hint = "Which value can be None here? Follow update through a move that ends the trial."
    known = failure.file in source
    return Finding(
        code=failure.code,
        check=check,
        message=message,
        hint=hint,
        file=failure.file if known else None,
        line=failure.line if known else None,
    )


def _counts_from_one(failure: AgentFailure, shape: tuple[int, int]) -> bool:
    n_states, n_actions = shape
    signs = [
        rf"index {n_states} is out of bounds for axis 0 with size {n_states}\b",
        rf"index {n_actions} is out of bounds for axis \d with size {n_actions}\b",
        rf"q has shape \(({n_states + 1}, \d+|\d+, {n_actions + 1})\)",
        rf"returned ({n_actions}|-1)$",
    ]
    return any(re.search(sign, failure.text) for sign in signs)


def signature_findings(
    introduction: Introduction, update_parameters: Sequence[str]
) -> dict[str, Finding]:
    """By method, for those that the grader's call cannot fit."""
    checks: dict[str, CheckId] = {"act": "exploration", "update": "update"}
    parameters = {
        "__init__": ["n_states", "n_actions", "gamma", "rng"],
        "act": ["state", "actions", "epsilon"],
        "update": list(update_parameters),
    }
    findings = {}
    for name, wanted in parameters.items():
        method = introduction.method(name)
        given = list(method.parameters[1:])
        is_reordered = given != wanted and set(given) == set(wanted)
        if not method.exists:
            problem = f"The agent has no method {name}"
        elif not method.fits or is_reordered:
            signature = printable(f"{name}({', '.join(method.parameters)})", MAX_TEXT)
            problem = f"The signature of {signature} is wrong"
        else:
            continue
        finding = Finding(
            code="crash",
            check=checks.get(name, "any"),
            message=f"{problem}. It is called as {name}(self, {', '.join(wanted)}).",
            hint="Arguments are passed by position, so their number and their order both matter.",
        )
        findings[name] = placed(finding, method.place)
    return findings
