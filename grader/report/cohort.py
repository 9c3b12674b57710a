"""What a class's reports say together."""

import builtins
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from grader.findings import Example, Finding
from grader.report import wording
from grader.report.models import ManualPart, Report
from grader.report.wording import PYTHON_STRING

Key = TypeVar("Key")
Value = TypeVar("Value")

BANDS = 10
MOST_LESSONS = 12
# The messages of these findings quote the student's files, so a fixed sentence is shown instead.
_FAILURES = {
    "crash": "The code stops with {error}.",
    "timeout": "The code runs out of time.",
    "out-of-memory": "The code runs out of memory.",
    "syntax-error": "The file is not valid Python.",
    "missing-agent": "The file, class or function to be graded is missing.",
    "not-attempted": "The exercise is not attempted.",
    "illegal-action": "The code chooses an action that is not legal.",
    "bad-schedule": "The settings for Task 2 cannot be used.",
}
_COMMENT_OR_STRING = re.compile(rf"(?P<comment>#.*)|{PYTHON_STRING}")


class Lesson(NamedTuple):
    """One student's mistake, as a lecture can show it, with nothing that names the student.

    Those of the same `kind` are counted together.
    """

    kind: tuple[str, ...]
    code: str
    title: str
    sentence: str
    line: str  # without its comments and strings
    example: Example | None
    hint: str

    @classmethod
    def of(cls, finding: Finding, report: Report) -> "Lesson":
        sentence = detail = finding.message.partition("\n")[0]  # a test's description comes first
        if finding.code in _FAILURES:
            names = re.findall(r"\b[A-Z]\w*Error\b", finding.message)
            error = next((name for name in names if hasattr(builtins, name)), "an error")
            sentence = detail = _FAILURES[finding.code].format(error=error)
        elif finding.code != "test-failed":
            detail = finding.formula or ""
        line = _COMMENT_OR_STRING.sub(
            lambda found: "" if found["comment"] else '"..."',
            wording.line_at_fault(finding, report),
        )
        return cls(
            (finding.code, finding.check, detail, finding.hint),
            finding.code,
            wording.check_title(finding.check, title=finding.title),
            wording.shortened(sentence, 400),
            line.strip(),
            finding.example,
            finding.hint,
        )


class Total(NamedTuple):
    """The points of a manual part, or of a check over all the algorithms that have it."""

    title: str
    score: float
    max_score: float


def check_totals(report: Report | None) -> dict[str, Total]:
    """Return a report's checks by id, as grades.csv, overrides and the class views list them."""
    totals: dict[str, Total] = {}
    for check in report.checks if report else ():
        _, score, most = totals.get(check.id, ("", 0, 0))
        title = wording.check_title(check.id, title=check.title)
        totals[check.id] = Total(title, score + check.score, most + check.max_score)
    return totals


def manual_totals(parts: Iterable[ManualPart]) -> dict[str, Total]:
    """Return the manual parts that have been marked, by name."""
    return {
        part.name: Total(wording.manual_title(part), part.score, part.max_score)
        for part in parts
        if part.score is not None
    }


@dataclass(frozen=True, slots=True)
class ReportSummary:
    """The little that a class view keeps of a report, so that thousands fit in memory."""

    name: str
    link: str
    title: str
    checks: dict[str, Total]  # with the manual parts
    score: float | None = None
    max_score: float = 0
    mistakes: tuple[str, ...] = ()  # codes, the leading one first, without those caused by another
    attention: str = ""  # why the instructor should look, if there is a need
    status: str = ""  # as in grades.csv
    version: tuple[str, str] | None = None  # the fingerprints of the assignment and the rules
    covers: str = ""
    lessons: tuple[Lesson, ...] = ()

    @classmethod
    def of(cls, report: Report, link: str = "") -> "ReportSummary":
        """Summarise a report. `link` is its page's URL, already percent-encoded."""
        own = [finding for finding in report.findings if not finding.caused_by] or report.findings
        return cls(
            name=report.submission,
            link=link,
            title=report.title,
            checks=check_totals(report) | manual_totals(report.manual),
            score=report.score,
            max_score=report.max_score,
            mistakes=tuple(dict.fromkeys(finding.code for finding in own)),
            attention=wording.shortened(_attention(report), 300),
            status="needs-review" if report.needs_review and not report.error else report.status,
            version=(report.fingerprint.assignment, report.fingerprint.rules),
            covers=report.covers,
            lessons=tuple(Lesson.of(finding, report) for finding in own),
        )


def _attention(report: Report) -> str:
    if report.status == "grader-error":
        return f"The grader failed: {report.error or 'it gave no reason.'}"
    if not report.needs_review:
        return ""
    reasons = report.review_reasons
    return " ".join(reason[:1].upper() + reason[1:] for reason in reasons) or "Marked for review."


class Cohort:
    """A report without a mark is listed, and counts in no figure."""

    def __init__(self, entries: Iterable[ReportSummary]) -> None:
        self.entries = sorted(entries, key=lambda entry: entry.name.casefold())
        self.title = statistics.mode([entry.title for entry in self.entries] or ["No reports yet"])
        self.covers = next((entry.covers for entry in self.entries if entry.covers), "")
        self.max_score = max((entry.max_score for entry in self.entries), default=0.0)
        self.scores = sorted(entry.score for entry in self.entries if entry.score is not None)
        self.full_marks = len([e for e in self.entries if e.score == e.max_score])
        self.needing_attention = [entry for entry in self.entries if entry.attention]
        self.unmarked = [entry for entry in self.entries if entry.status == "unmarked"]
        titles = {id_: each.title for entry in self.entries for id_, each in entry.checks.items()}
        built_in_first = sorted(titles, key=lambda id_: id_ not in wording.CHECK_TITLES)
        self.checks = {id_: titles[id_] for id_ in built_in_first}  # their titles, by id

    def figures(self) -> dict[str, float]:
        if not self.scores:
            return {}
        return {
            "median": statistics.median(self.scores),
            "mean": round(statistics.mean(self.scores), 1),
            "lowest": self.scores[0],
            "highest": self.scores[-1],
        }

    def bands(self) -> list[tuple[float, int]]:
        """Return each tenth's lowest mark and its count. Full marks are a band of their own."""
        if not self.scores or self.max_score <= 0:
            return []
        shares = (min(max(score / self.max_score, 0), 1) for score in self.scores)
        counts = Counter(int(round(share * BANDS, 9)) for share in shares)
        return [(self.max_score / BANDS * band, counts[band]) for band in range(BANDS + 1)]

    def check_means(self) -> dict[str, tuple[float, float]]:
        """Return each check's mean and maximum, counting marks that await a manual part too."""
        means = {}
        entries = [e for e in self.entries if e.score is not None or e.status == "unmarked"]
        for id_ in self.checks:
            if results := [entry.checks[id_] for entry in entries if id_ in entry.checks]:
                _, scores, maxima = zip(*results, strict=True)
                means[id_] = round(statistics.mean(scores), 1), max(maxima)
        return means

    def mistakes(self) -> list[tuple[str, list[ReportSummary]]]:
        """Return each finding code with who made it, the commonest first."""
        return _grouped((code, entry) for entry in self.entries for code in entry.mistakes)

    def lessons(self) -> list[tuple[Lesson, int]]:
        """Return one example of each common kind of mistake, with how many students made it."""
        by_student = ({each.kind: each for each in entry.lessons} for entry in self.entries)
        commonest = _grouped(item for lessons in by_student for item in lessons.items())
        return [
            (min(alike, key=lambda each: (not each.line, len(str(each.example)))), len(alike))
            for _, alike in commonest[:MOST_LESSONS]
        ]

    def versions(self) -> list[tuple[tuple[str, str], list[ReportSummary]]]:
        """Group the reports by assignment and rules. Marks compare only within a group."""
        return _grouped((e.version, e) for e in self.entries if e.version and e.score is not None)


def _grouped(pairs: Iterable[tuple[Key, Value]]) -> list[tuple[Key, list[Value]]]:
    """Collect the values of each key. The largest group comes first."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
