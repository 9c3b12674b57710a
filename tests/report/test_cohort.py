import pytest

from grader.findings import Example, ExampleRow
from grader.report import wording
from grader.report.cohort import Cohort, ReportSummary
from grader.report.models import Report
from grader.report.pages import class_page, lecture_page
from grader.report.terminal import print_class
from tests.report.views import Parsed, printed
from tests.support import reports


def entries(*some):
    return [ReportSummary.of(report) for report in some]


def both_views(*some):
    views = printed(print_class, entries(*some)), Parsed(class_page(entries(*some))).text
    return [" ".join(view.split()) for view in views]


def test_a_report_without_a_mark_counts_in_no_figure():
    cohort = Cohort(entries(reports.right(), reports.crashed(), reports.failed()))
    assert cohort.figures() == {"median": 50, "mean": 50, "lowest": 0, "highest": 100}
    assert sum(count for _, count in cohort.bands()) == 2
    assert cohort.check_means()["update"] == (15, 30)


def test_bands_hold_their_lowest_mark_and_full_marks_stand_alone():
    cohort = Cohort(entries(*(reports.right(score=s) for s in (0, 9.99, 30, 70, 99.5, 100))))
    filled = {low: count for low, count in cohort.bands() if count}
    assert filled == {0: 2, 30: 1, 70: 1, 90: 1, 100: 1}


def test_a_mistake_counts_once_a_student_and_its_consequences_do_not():
    twice = reports.wrong("Ann", findings=[reports.finding(), reports.finding()])
    cohort = Cohort(entries(reports.crashed(), reports.wrong(), twice))
    made = [(code, [entry.name for entry in makers]) for code, makers in cohort.mistakes()]
    assert made == [("no-discount", ["Ann", "bob"]), ("crash", ["carol"])]


def test_reviews_and_the_graders_failures_are_listed_with_a_reason():
    doubtful = reports.wrong(needs_review=True, notes=["For review: Preset.", "Renamed."])
    for view in both_views(reports.right(), doubtful, reports.failed()):
        assert "Preset." in view
        assert "Renamed." not in view
        assert "The grader failed: The sandbox was lost." in view


@pytest.mark.parametrize(
    ("field", "warned"), [("assignment", True), ("rules", True), ("submission", False)]
)
def test_marks_under_different_fingerprints_are_not_mixed_unnoticed(field, warned):
    other = reports.changed(reports.right().fingerprint, **{field: "other"})
    for view in both_views(reports.right(), reports.wrong(fingerprint=other)):
        assert (wording.NOT_COMPARABLE in view) == warned
        assert (f"{field} other" in view) == warned


def test_a_class_with_no_marks_or_no_reports():
    assert all("no mark" in view for view in both_views(reports.failed()))
    assert all("No reports yet" in view for view in both_views())


def test_a_report_of_the_first_release_has_its_reasons_in_its_notes_alone():
    stored = reports.right(needs_review=True, notes=["For review: it is odd.", "A note."])
    opened = Report.model_validate_json(stored.model_dump_json(exclude={"review_reasons"}))
    assert (opened.review_reasons, ReportSummary.of(opened).attention) == (
        ["it is odd."],
        "It is odd.",
    )


def test_the_lecture_page_names_nobody_and_keeps_unrelated_crashes_apart():
    def crashed(name, error):
        crash = reports.finding("crash", message=f"{error}: {name}", file=f"{name}.py", line=1)
        source = {f"{name}.py": f"best = table['{name}']  # by {name}"}
        return reports.wrong(name, findings=[crash], source=source)

    example = Example(caption="One step", rows=[ExampleRow(label="Your Q(1, 2)", value=1.5)])
    wrong = reports.wrong("Yusuf", findings=[reports.finding(example=example)] * 2)
    errors = {"Zoltan": "KeyError", "Xenia": "KeyError", "Wanda": "IndexError"}
    summaries = entries(wrong, *(crashed(*each) for each in errors.items()))
    counts = [(lesson.code, count) for lesson, count in Cohort(summaries).lessons()]
    assert counts == [("crash", 2), ("crash", 1), ("no-discount", 1)]
    page = lecture_page(summaries)
    assert not any(name in page for name in ("Yusuf", *errors))
    for words in ("stops with KeyError", 'best = table["..."]', "Your Q(1, 2)"):
        assert words in Parsed(page).text
