"""Whole reports that release e4cb843 gave, and how today's differ from them.

    python -m tests.released.regrade [WORD ...]     regrades the cases whose names hold a WORD

It lists each difference in marks, holds and finding codes. `--text` adds lines, messages and hints.
`--save FILE` writes the new reports instead. All use the quick plan, the native sandbox and the
tests' secret.
"""

import argparse
import json
import lzma
import shutil
import tempfile
from pathlib import Path

import tests.conftest  # noqa: F401  (sets the tests' secret)
from grader import algorithms
from grader.assignment.create import create_assignment
from grader.assignment.store import load_assignment
from tests.adapters.students import upload
from tests.support.algorithms import FUTURES, agent_class, agent_for, standard
from tests.support.files import ROOT
from tests.support.grading import alice_with, graded_files

SAVED = Path(__file__).with_name("reports") / "e4cb843.json.xz"
PRESETS = Path(__file__).with_name("presets")  # as that release's `init --course` wrote them
BEST = "np.max(self.q[next_state, next_actions])"
COURSE_STUDENTS = {
    "correct": (),
    "floored": (BEST, f"max(0, {BEST})"),
    "no-discount": ("self.gamma * future", "future"),
    "moved-bracket": ("target - self.q[state, action]", "target - alpha"),
    "half-epsilon": ("random() < epsilon", "random() < epsilon / 2"),
    "argmin": ("np.argmax(values)", "np.argmin(values)"),
}
ROW = "values = self.q[next_state, next_actions or [0]]\n"
WRONG_FUTURES = {
    "q-learning": {"mean": ROW + "future = values.mean()", "sum": ROW + "future = values.sum()"},
    "sarsa": {
        "max": "future = self.q[next_state].max()",
        "same-action": "future = self.q[next_state, action]",
    },
    "expected-sarsa": {
        "max": ROW + "future = values.max()",
        "swapped": ROW + "future = epsilon * values.max() + (1 - epsilon) * values.mean()",
    },
}


def cases():
    """Yields each case's name, its files and its assignment."""
    built_in = load_assignment(None)
    samples = [*ROOT.glob("submissions/*/agent.py"), *ROOT.glob("tests/agents/**/*.py")]
    for file in sorted(samples):
        yield file.relative_to(ROOT).as_posix(), {"agent.py": file.read_text()}, built_in
    for name in algorithms.names():
        for world in ("FrozenLake-v1", "cliff"):
            own = standard(world, name)
            for kind, future in {"correct": FUTURES[name][0], **WRONG_FUTURES[name]}.items():
                source = agent_for(own, agent_class(name, future))
                yield f"{name}/{world}/{kind}", {"agent.py": source}, own
    for folder in sorted(PRESETS.iterdir()):
        with tempfile.TemporaryDirectory() as scratch:
            lab = shutil.copytree(folder, Path(scratch, "lab"))
            (lab / "secret").write_text("the same in every test run")
            own = create_assignment(lab)
            for kind, swap in COURSE_STUDENTS.items():
                yield f"{folder.name}/{kind}", upload(folder.name, alice_with(*swap)), own


def regraded(words=()):
    for name, files, assignment in cases():
        if not words or any(word in name for word in words):
            yield name, graded_files(files, assignment, plan="quick").model_dump(mode="json")


def saved_reports(file=SAVED):
    return json.loads(lzma.decompress(file.read_bytes()))


def differences(old, new, with_text=False):
    """Yields a line for each way in which two reports, as dicts, differ."""
    fields = ("part", "code", *(("line", "message", "hint") if with_text else ()))
    views = {
        "marks": lambda report: [(c["part"], c["id"], c["score"]) for c in report["checks"]],
        "held": lambda report: [report["needs_review"]],
        "engine": lambda report: [report["engine"]],
        "findings": lambda report: [tuple(f[n] for n in fields) for f in report["findings"]],
    }
    for title, view in views.items():
        before, after = view(old), view(new)
        yield from (f"{title}: was {item}" for item in before if item not in after)
        yield from (f"{title}: now {item}" for item in after if item not in before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--text", action="store_true")
    parser.add_argument("--save", type=Path)
    given = parser.parse_args()
    if given.save:
        reports = json.dumps(dict(regraded(given.words)), separators=(",", ":"))
        given.save.write_bytes(lzma.compress(reports.encode()))
        return
    saved, changed, count = saved_reports(), 0, 0
    for name, report in regraded(given.words):
        lines = list(differences(saved[name], report, given.text))
        count, changed = count + 1, changed + bool(lines)
        if lines:
            print(name, *lines, sep="\n    ", flush=True)
    print(f"{changed} of {count} reports differ.")


if __name__ == "__main__":
    main()
