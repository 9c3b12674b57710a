"""What an agent prints is kept for its own author, and by no other sandbox."""

import pytest

from grader.options import no_progress
from grader.sandbox.choose import MOST_BYTES, OwnCodeSandbox
from tests.sandbox.scripts import LIMITS, failure_of, run, start
from tests.support.sandboxes import SANDBOXES

TALK = """
    import io, logging, sys
    print("one", 1)
    sys.stdout = io.TextIOWrapper(sys.stdout.buffer, "utf-8")  # as is often done on Windows
    logging.warning("two")
    sys.stdout.buffer.write(b"three \\xff\\n")
"""


def own(name="none"):
    return OwnCodeSandbox(name, LIMITS, (), no_progress)


@pytest.mark.parametrize("name", SANDBOXES)
def test_only_a_sandbox_for_own_code_keeps_output(name):
    sandbox = own(name)
    with sandbox.start(0, "selftest") as guest, start(name) as graded:
        run(guest, TALK)
        run(graded, TALK)
    assert sandbox.printed(1) == ["one 1", "WARNING:root:two", "three \ufffd"]
    assert graded.printed == ""


@pytest.mark.parametrize(
    ("end", "code"), [("while True: print('more')", "timeout"), ("import os; os._exit(0)", "crash")]
)
def test_output_outlasts_a_bad_end_and_is_no_sign_of_life(end, code):
    sandbox = own()
    with sandbox.start(0, "selftest") as guest:
        assert failure_of(guest, f"print('so far')\n{end}", patience=0.3).code == code
    assert sandbox.printed(1)[0] == "so far"


def test_a_flood_is_cut_even_past_the_workers_own_limit():
    sandbox = own()
    with sandbox.start(0, "selftest") as guest:
        run(guest, "print('x' * 10**6)\nalive.__self__.send_printed(b'y' * 10**6)")
    assert sandbox.printed(1) == ["x" * MOST_BYTES, "..."]
