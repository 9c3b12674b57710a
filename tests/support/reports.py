"""Sample reports, built without grading anything. Their figures are made up."""

import math

from grader.calibration.results import ReferenceResult
from grader.findings import Check, Finding
from grader.report.models import Curve, Fingerprint, Report, Task1, Task1Set, Task2, Task2Matrix
from grader.world_map import WorldMap
from tests.support.files import ALICE

LINE_AT_FAULT = next(n for n, line in enumerate(ALICE.split("\n"), 1) if "target =" in line)
GRID = WorldMap(kind="grid", rows=10, columns=10, start=1, goals=[100])
PATH = [*range(1, 11), *range(20, 101, 10)]  # down the left side, then along the bottom
OPTIMUM = 2000.0
MAXIMA = {"update": 30, "exploration": 20, "task1": 20, "task2": 30}
SCHEDULES = {
    "1/k": (lambda k: 1 / k, 200),
    "100/(100+k)": (lambda k: 100 / (100 + k), 19900),
    "(1+log(k))/k": (lambda k: (1 + math.log(k)) / k, 1686),
    "(1+5*log(k))/k": (lambda k: (1 + 5 * math.log(k)) / k, 9342),
}


def changed(model, **fields):
    """A copy with other values, validated."""
    return type(model)(**dict(model) | fields)


def curve(function, last):
    steps = sorted({round(last ** (i / 59)) for i in range(60)})
    return Curve(k=steps, values=[function(k) for k in steps])


def task1_set(gamma=0.9, schedule="100/(100+k)", *, works=True, played="fully", **fields):
    rate, longest = SCHEDULES[schedule]
    scored = gamma == 0.9 and longest > 5000
    functional = scored and works
    base = {
        "gamma": gamma,
        "schedule": schedule,
        "scored": scored,
        "played": played,
        "runs": 0,
        "steps": 0,
        "optimum_loops": gamma == 0.5,
        "longest_trial": longest,
        "rates": curve(rate, longest),
        "reference": ReferenceResult(
            runs=10, goal_reached=10 * scored, functional=10 * scored, mean_steps_per_trial=88.5
        ),
    }
    if played != "not":
        runs = 10 if played == "fully" else 1
        base |= {
            "runs": runs,
            "steps": 1_234_567,
            "goal_reached": runs * scored,
            "functional": runs * functional,
            "mean_seconds": 0.25 if functional else None,
            "mean_steps_per_trial": 91.25,
            "path": PATH if functional else [1, 2, 1],
            "loop": None if functional else [1, 2, 1],
            "total_reward": OPTIMUM if functional else None,
            "policy": [None if s == 100 else 3 if s % 10 else 2 for s in range(1, 101)],
            "values": [9999 * gamma ** (18 - s % 10 - s // 10) for s in range(99)] + [None],
            "steps_per_trial": curve(lambda t: 18 + 900 / t if functional else longest, 3000),
        }
    return Task1Set(**base | fields)


def task1(sets=None, *, world=GRID, works=True):
    if sets is None:
        sets = [task1_set(gamma, name, works=works) for gamma in (0.5, 0.9) for name in SCHEDULES]
    return Task1(
        world=world,
        optimal_total_reward=OPTIMUM,
        optimal_path=PATH,
        runs_per_set=10,
        trials_per_run=3000,
        sets=sets,
    )


def task2(**matrix_fields):
    rates = curve(lambda k: math.exp(-0.015 * k), 353)
    matrix = {
        "score": 10,
        "max_score": 10,
        "runs": 1,
        "steps": 54_321,
        "functional": True,
        "path": PATH,
        "total_reward": 2345.0,
        "optimal_total_reward": 2345.0,
        "reference_steps": 45_678,
    }
    matrices = [Task2Matrix(**{"name": f"hidden-{n}"} | matrix | matrix_fields) for n in (1, 2, 3)]
    return Task2(gamma=0.9, alpha=rates, epsilon=rates, longest_trial=353, matrices=matrices)


def finding(code="no-discount", check="update", **fields):
    base = {
        "message": "The update leaves gamma out of its target.",
        "hint": "Multiply the next state's best value by gamma.",
        "file": "agent.py",
        "line": LINE_AT_FAULT,
    }
    return Finding(code=code, check=check, **base | fields)


def checks(*scores, caused_by=None):
    return [
        Check(id=id_, score=score, max_score=most, caused_by=caused_by if "task" in id_ else None)
        for (id_, most), score in zip(MAXIMA.items(), scores, strict=True)
    ]


def right(name="alice", **fields):
    """Full marks under the full plan. `fields` replace the report's own."""
    base = {
        "submission": name,
        "title": "Q-learning on a grid",
        "status": "graded",
        "score": 100,
        "max_score": 100,
        "needs_review": False,
        "sandbox": "native",
        "engine": "compiled",
        "plan": "full",
        "fingerprint": Fingerprint(assignment="a" * 16, submission="b" * 16, rules="1"),
        "checks": checks(30, 20, 20, 30),
        "task1": task1(),
        "task2": task2(),
        "source": {"agent.py": ALICE},
    }
    return Report(**base | fields)


def wrong(name="bob", **fields):
    """A named mistake that costs both tasks, under the quick plan."""
    sets = [
        task1_set(gamma, schedule, works=False, played="partly" if scored else "not")
        for gamma in (0.5, 0.9)
        for schedule, (_, longest) in SCHEDULES.items()
        for scored in [gamma == 0.9 and longest > 5000]
    ]
    loop = finding(
        "dead-loop",
        "task1",
        message="The greedy policy never leaves 1 -> 2 -> 1.",
        hint="Fix the update first.",
        file=None,
        line=None,
        caused_by="no-discount",
    )
    base = {
        "score": 37.5,
        "plan": "quick",
        "checks": checks(17.5, 20, 0, 0, caused_by="no-discount"),
        "findings": [finding(), loop],
        "notes": ["Agent.py was graded as agent.py."],
        "task1": task1(sets),
        "task2": task2(
            score=0, functional=False, path=[1, 11, 1], loop=[1, 11, 1], total_reward=None
        ),
    }
    return right(name, **base | fields)


def crashed(name="carol", **fields):
    crash = finding(
        "crash", "any", message="IndexError: index 4 is out of bounds", hint="Count from 0."
    )
    base = {"score": 0, "checks": checks(0, 0, 0, 0), "findings": [crash]}
    return right(name, **base | {"task1": None, "task2": None} | fields)


def failed(name="dave", **fields):
    """The grader's own failure."""
    base = {"status": "grader-error", "error": "The sandbox was lost.", "score": None}
    return crashed(name, **base | {"checks": [], "findings": []} | fields)


def save(folder, *reports):
    """Write reports as `qgrade batch` does, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for report in reports:
        (folder / f"{report.submission}.json").write_text(report.model_dump_json(), "utf-8")
    return folder
