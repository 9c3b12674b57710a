"""Findings for code that does not run: what happened, where, and what to look at."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from grader.assignment.model import Assignment
from grader.checks.faults import at_line
from grader.checks.load_info import LoadInfo
from grader.findings import CheckId, Finding, FindingCode
from grader.sandbox.failures import MAX_TEXT, AgentFailure, SourceLine, printable

CHECK_OF_METHOD: dict[str, CheckId] = {"update": "update", "act": "exploration"}
HINTS = {
    "crash": "Run that code with small values of your own, and print what it works on.",
    "timeout": "Look for a loop whose condition can stay true, or slow work done at every step.",
    "out-of-memory": "Look for something that grows at every step, or an array of a huge size.",
    "syntax-error": "Run the file with Python 3 before handing it in.",
    "missing-agent": "Hand in agent.py, with the class named as the handout says.",
    "illegal-action": (
        "act must return one of the numbers in `actions`. Check that it does not return a position "
        "in that list, or the best of all n_actions."
    ),
}
_HINTS_WITH_AN_ADAPTER = {
    "missing-agent": "Hand in {file}, with everything named as in the starter code.",
    "illegal-action": (
        "Follow each path through the code that chooses a move, also where all values are "
        "negative or 0. Does each one end with a legal action?"
    ),
}
_OF_THE_TABLE = r"^(q (is|has)|the agent has no attribute q)"
_EMPTY = "empty (sequence|iterable|range)|argument is empty|zero-size array|cannot be empty"
# The first hint whose pattern is in "function: failure" is given.
_HINTS_BY_PATTERN = {
    r"'(xrange|raw_input|has_key|iteritems|itervalues|iterkeys|maxint)'": (
        "That is Python 2. The grader runs Python 3."
    ),
    r": env\.reset\(\) returns": "Unpack both values, as in `state, info = env.reset()`.",
    "which is not a number": "Print what your function that reads the table returns.",
    r"q (is a|has shape)|no attribute q$|not a table of": (
        "The table needs a number for each state and each action, with the states as its rows."
    ),
    rf"^\w*update\w*: .*({_EMPTY})": (
        "A terminal state has no actions, so there is no best one. Its value is 0."
    ),
    _EMPTY: "Which list is empty there? Follow the code that fills it.",
    r"^update: .*NoneType": "Which value is None there? Follow a move that ends the episode.",
    "NoneType": "Which value is None there? A function that ends without `return` gives None.",
    "returns None": "Does every path through this function end with a `return`?",
    "unhashable type": "A list or an array cannot be a key of a dict. Make a tuple of it.",
    "KeyError": "That key is not in the dict yet. An action that has not been tried is worth 0.",
    "IndexError": "Print the index and the size of what it indexes. Both count from 0.",
    "UnboundLocalError": "On some path through this function, that variable is never set.",
    "AttributeError|NameError": "Check the spelling of that name, and where it is first set.",
    "values to unpack": "Count the names on the left, and the values that the right side gives.",
    "probabilities": "Print the probabilities. None may be negative, and they must add up to 1.",
}
_VERBS = {"timeout": "ran out of time", "out-of-memory": "ran out of memory"}
NOT_ATTEMPTED_HINT = "Fill in the blank, and save the file before you hand it in."
# Such as `action =`, `action = ...  # your code` or `return ___`.
_BLANK_LINE = re.compile(r"(?<![=!<>])= *(\.\.\. *)?(#|$)|(?<!\w)_{3,}(?!\w)")


def failure_finding(
    failure: AgentFailure,
    check: CheckId | Literal["any"],
    source: Mapping[str, str],
    assignment: Assignment,
    off_by_one: bool = False,
) -> Finding:
    """Describe a failure. It quotes the sandbox, so it is only for those of the public phase."""
    has_adapter = assignment.adapter is not None
    # An adapter's complaint has no line, but it begins with the name of the student's function.
    named = re.match(r"\w+", failure.text) if has_adapter else None
    line = _line_matching(rf"def {named[0]}\(", source) if named else None
    subjects = {None: "Your code" if has_adapter else "The agent", "<module>": "Loading the file"}
    subject = subjects.get(failure.function, failure.function)
    message = f"{subject} {_VERBS.get(failure.code, 'failed')}: {failure.text}"
    if failure.code == "illegal-action":
        message = f"{failure.text}{'' if has_adapter else ', which is not in that list'}."
    elif failure.function == "__init__" and re.search(_OF_THE_TABLE, failure.text):
        message = f"The table cannot be read: {failure.text}."
        line = None if has_adapter else _line_matching(r"self\.q *+[:=]", source)
    elif failure.call:
        message = f"{message.rstrip('.')}. The call was agent.{failure.call}."
    hint = _hint(failure, assignment)
    if off_by_one or _counts_from_one(failure, assignment.world.shape):
        message = f"{message.rstrip('.')}. The numbering looks off by one."
        hint = "In code, states and actions always count from 0."
    code: FindingCode = failure.code
    if is_unwritten(failure, source):
        code, hint = "not-attempted", NOT_ATTEMPTED_HINT
        unwritten = "This line" if failure.function == "<module>" else subject
        message = f"{unwritten} has not been written yet."
    finding = Finding(code=code, check=check, message=message, hint=hint)
    return at_line(finding, SourceLine.from_claim(vars(failure), source) or line)


def _hint(failure: AgentFailure, assignment: Assignment) -> str:
    settings = assignment.settings
    if failure.error_type == "ModuleNotFoundError":
        packages = ", ".join(["the standard library", "numpy", *settings.packages])
        return f"The grader has these packages only: {packages}. Hand in your own modules too."
    if assignment.adapter and failure.code in _HINTS_WITH_AN_ADAPTER:
        return _HINTS_WITH_AN_ADAPTER[failure.code].format(file=", ".join(settings.submit))
    text = f"{failure.function}: {failure.text}" if failure.code == "crash" else ""
    fitting = (hint for pattern, hint in _HINTS_BY_PATTERN.items() if re.search(pattern, text))
    return next(fitting, HINTS[failure.code])


def _line_matching(start: str, source: Mapping[str, str]) -> SourceLine | None:
    for file, text in source.items():
        if found := re.search(rf"^[ \t]*+{start}", text, re.MULTILINE):
            return SourceLine(file, text.count("\n", 0, found.start()) + 1)
    return None


def _counts_from_one(failure: AgentFailure, shape: tuple[int, int]) -> bool:
    n_states, n_actions = shape
    signs = [
        rf"index {n_states} is out of bounds for axis 0 with size {n_states}\b",
        rf"index {n_actions} is out of bounds for axis \d with size {n_actions}\b",
        rf"q has shape \(({n_states + 1}, \d+|\d+, {n_actions + 1})\)",
        rf"returned ({n_actions}|-1)$",
    ]
    return any(re.search(sign, failure.text) for sign in signs)


def signature_findings(load_info: LoadInfo, update_parameters: Sequence[str]) -> dict[str, Finding]:
    """Return a finding for each method whose signature does not fit the grader's call."""
    parameters = {
        "__init__": ["n_states", "n_actions", "gamma", "rng"],
        "act": ["state", "actions", "epsilon"],
        "update": list(update_parameters),
    }
    findings = {}
    for name, wanted in parameters.items():
        method = load_info.method(name)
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
            check=CHECK_OF_METHOD.get(name, "any"),
            message=f"{problem}. It is called as {name}(self, {', '.join(wanted)}).",
            hint="Arguments are passed by position, so their number and their order both matter.",
        )
        findings[name] = at_line(finding, method.line)
    return findings


def is_unwritten(failure: AgentFailure, source: Mapping[str, str]) -> bool:
    if failure.error_type == "NotImplementedError":
        return True
    if "expected an indented block after function definition" in failure.text:
        return True
    lines = source.get(failure.file or "", "").split("\n")
    line = lines[failure.line - 1] if failure.line and failure.line <= len(lines) else ""
    return bool(_BLANK_LINE.search(line[:1000]))
