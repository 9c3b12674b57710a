"""Faults in the loops of a function that drives the environment."""

from collections.abc import Sequence

from grader.checks.faults import Fault
from grader.checks.history import History
from grader.findings import Finding

COST = 0.2  # of the update check
ENOUGH = 0.9  # of the episodes asked for, and of those begun; a limit on steps may cut a few


def loop_faults(histories: Sequence[History]) -> list[Fault]:
    asked = sum(history.probe.episodes for history in histories)
    begun = sum(int(history.is_first.sum()) for history in histories)
    dropped = sum(int(history.is_cut.sum()) for history in histories)
    if any(history.steps_past_the_end for history in histories):
        what = "`update` goes on calling env.step after it was told that the episode had ended."
        hint = "What does your loop do with the flags that step returns, and where is reset called?"
    elif begun < ENOUGH * asked:
        played, wanted = histories[0].is_first.sum(), histories[0].probe.episodes
        what = f"`update` was asked for {wanted} episodes, and played {played}."
        hint = "Check the outer loop's range, and the indentation of each break and return."
    elif dropped > (1 - ENOUGH) * begun:
        what = f"`update` left {dropped} of {begun} episodes before they had ended."
        hint = "Check the condition and the indentation of the line that leaves the inner loop."
    else:
        return []
    return [Fault(Finding(code="wrong-loop", check="update", message=what, hint=hint))]
