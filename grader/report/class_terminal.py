"""A class in the terminal."""

from collections.abc import Iterable, Sequence

from grader.report import wording
from grader.report.cohort import Cohort, ReportSummary
from grader.report.console import heading, show, table, wrapped
from grader.report.escaping import one_line, visible

NAMES_SHOWN = 12


def print_class(entries: Iterable[ReportSummary]) -> None:
    """Print the class. The table comes first, so that the summary stays on the screen."""
    cohort = Cohort(entries)
    show(block(cohort) for block in (_students, _spread, _mistakes, _attention, _versions))


def _students(cohort: Cohort) -> list[str]:
    rows = [["mark", *cohort.check_ids, "leading finding", "submission"]]
    for entry in cohort.entries:
        checks = (entry.checks.get(id_) for id_ in cohort.check_ids)
        rows.append(
            [
                "no mark" if entry.score is None else wording.points(entry.score),
                *(wording.points(check[0]) if check else "-" for check in checks),
                entry.mistakes[0] if entry.mistakes else "",
                one_line(entry.name),  # last, since names differ in width and direction
            ]
        )
    return table(rows, ">" * (1 + len(cohort.check_ids)) + "<<")


def _spread(cohort: Cohort) -> list[str]:
    title = f"{one_line(cohort.title)}: {wording.counted(len(cohort.entries), 'report')}"
    figures = ", ".join(f"{name} {wording.points(v)}" for name, v in cohort.figures().items())
    bands = cohort.bands()
    most = max((count for _, count in bands), default=0)
    rows = [
        [f"{wording.points(low)}{'+' if low < bands[-1][0] else ' '}", str(count), "#" * length]
        for low, count in bands
        for length in [-(-count * 40 // most)]
    ]
    figures = "\n".join([*wording.coverage(cohort.covers), figures])
    return [heading(title), *wrapped(figures), *table(rows, ">><")]


def _mistakes(cohort: Cohort) -> list[str]:
    lines = [
        line
        for code, makers in cohort.mistakes()
        for line in wrapped(_names(makers), bullet=f"{len(makers):>4}  {code:<23} ")
    ]
    return [heading("Commonest mistakes"), *lines] if lines else []


def _attention(cohort: Cohort) -> list[str]:
    lines = [
        line
        for entry in cohort.needing_attention
        for line in wrapped(f"{one_line(entry.name)}: {visible(entry.attention)}", bullet="- ")
    ]
    if cohort.unmarked:
        lines += wrapped(f"To be marked by hand: {_names(cohort.unmarked)}", bullet="- ")
    return [heading("Needs review"), *lines] if lines else []


def _versions(cohort: Cohort) -> list[str]:
    """Return a warning if the reports were graded under different assignments or rules."""
    versions = cohort.versions()
    if len(versions) < 2:
        return []
    lines = [heading(wording.NOT_COMPARABLE)]
    for version in versions:
        group = f"{wording.version(version.assignment, version.rules)}: {_names(version.entries)}"
        lines += wrapped(group, bullet="- ")
    return lines


def _names(entries: Sequence[ReportSummary]) -> str:
    names = ", ".join(one_line(entry.name) for entry in entries[:NAMES_SHOWN])
    more = len(entries) - NAMES_SHOWN
    return f"{names} and {more} more" if more > 0 else names
