"""A grader that reads the score off the source, for tests of all that surrounds grading.

`python -m tests.batch.standin ...` is `qgrade ...` with it.
"""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from grader.batch import grading
from grader.batch.grading import Workers
from grader.errors import UserError
from grader.grading.fingerprint import fingerprint
from grader.options import Options
from tests.support import reports

HIDDEN = "said-after-a-hidden-number"


def grade(submission, assignment, options):
    """Source starts with `# score N`, and may add a word that asks for trouble."""
    source = submission.files.get(submission.entry, "")
    asked = re.match(r"# score (\S+) ?(\S*)", source)
    score, word = (float(asked[1]), asked[2]) if asked else (0, "")
    if log := os.environ.get("STANDIN_LOG"):
        with Path(log).open("a") as file:
            file.write(f"{os.getpid()} {submission.name}\n")
    hold = os.environ.get("STANDIN_HOLD")
    while word == "hold" and hold and Path(hold).exists():
        time.sleep(0.01)
    if word == "die":
        os._exit(1)
    if word == "refuse":
        raise UserError("No sandbox works.")
    fields = {"fingerprint": fingerprint(submission, assignment), "source": submission.files}
    fields |= {"title": assignment.settings.title, "max_score": assignment.total}
    if submission.problem:
        return reports.crashed(submission.name, findings=[submission.problem], **fields)
    if word == "error" or os.environ.get("STANDIN_FAILS"):
        return reports.failed(submission.name, **fields)
    fields |= {"score": score, "needs_review": word == "review", "plan": options.plan or "quick"}
    fields["review_reasons"] = ["it is in Python 2."] if word == "review" else []
    fields["task2"] = reports.task2(remark=HIDDEN)
    return (reports.right if score == 100 else reports.wrong)(submission.name, **fields)


def grader(**options):
    """On threads, which start at once."""
    workers = Workers(ThreadPoolExecutor(2), 2)
    return grading.Grader(Options(**options), workers, grade)


if __name__ == "__main__":
    from grader.cli.app import main
    from tests.batch import standin

    real = grading.Grader
    grading.Grader = lambda options, workers, *_: real(options, workers, standin.grade)
    main()
