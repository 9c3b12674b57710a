"""From an assignment's address to marks in the LMS, against a fake Moodle and a fake Canvas."""

import io

import pytest

from grader.batch.folder import OutputFolder
from grader.lms.comments import COMMENT_END
from tests.batch.pushing import ANN, BO, CY, DI, NED, PEOPLE, grades, name, push
from tests.batch.standin import HIDDEN
from tests.lms.classes import Person, agent, gradebook
from tests.lms.fakes.canvas import FakeCanvas
from tests.lms.fakes.moodle import FakeMoodle
from tests.lms.fakes.server import DAY, DROP, DUE, TOKEN, Reply

LATE = '[late]\ndeadline = 2026-12-18T18:59:00\ntimezone = "America/New_York"\npercent_per_day = 10'
moodle = pytest.mark.parametrize("lms", [FakeMoodle], indirect=True)
canvas = pytest.mark.parametrize("lms", [FakeCanvas], indirect=True)


def hand_in(lms, scores, **options):
    for user, score in scores.items():
        lms.hand_in(user, {"agent.py": agent(score)}, **options)


def round_trip(me, lms, scores=None):
    hand_in(lms, scores or {})
    me.batch(lms.address)
    return push(me)


def override(me, user, line):
    me.override(f'[students."{name(user)}"]\n{line}')


def test_a_class_goes_in_and_out_and_a_second_time_changes_nothing(me, lms):
    lms.hand_in(DI, {"agent.py": agent(50, "review")})
    printed = round_trip(me, lms, {ANN: 100, BO: 38, CY: 0})
    assert grades(lms) == {ANN: 20, BO: 7.6, CY: 0}
    assert "Sent and read back: 3 of 3" in printed and "Held, so nothing is sent (1)" in printed
    assert "Gone" in me.listed("In the gradebook with no submission")[0]
    _, comment, files = lms.seen_by(BO)
    assert "38 / 100" in comment and HIDDEN not in comment
    assert list(files.values()) == [(me.out / "feedback" / f"{name(BO)}.html").read_bytes()]
    lms.writes, lms.downloads, lms.notified = [], [], []
    assert "nothing to send" in round_trip(me, lms)
    assert lms.writes == lms.downloads == lms.notified == []
    assert not any(TOKEN.encode() in content for content in me.files().values())


def test_only_new_work_is_fetched_graded_and_sent(me, lms):
    round_trip(me, lms, {ANN: 50, BO: 60})
    lms.downloads, lms.notified = [], []
    hand_in(lms, {BO: 70}, time=DUE - 30)
    assert "graded 1 now" in me.batch(lms.address) and len(lms.downloads) == 1
    assert "12 becomes 14" in push(me) and lms.notified == [BO]


def test_a_large_file_that_is_no_code_is_not_fetched(me, lms):
    lms.hand_in(ANN, {"agent.py": agent(50), "talk.mp4": bytes(3_000_000)})
    me.batch(lms.address)
    assert len(lms.downloads) == 1


@pytest.mark.parametrize("answer", ["n\n", "", "y\n"])
def test_it_asks_first(me, lms, monkeypatch, answer):
    hand_in(lms, {ANN: 50})
    me.batch(lms.address)
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert "no grade becomes 10" in me.qgrade("push", status=0 if answer == "y\n" else 1)
    assert bool(lms.writes) == (answer == "y\n")


def test_a_grade_entered_while_it_asks_is_left(me, lms, monkeypatch):
    hand_in(lms, {ANN: 50, BO: 60})
    me.batch(lms.address)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: lms.teacher_saves(ANN, 3))
    assert "changed in the LMS meanwhile" in me.qgrade("push", status=1)
    assert grades(lms) == {ANN: 3, BO: 12}


def test_lateness_allows_for_an_extension(me, lms):
    me.override(LATE)
    hand_in(lms, {ANN: 100}, time=DUE)
    hand_in(lms, {BO: 100, CY: 100, DI: 100}, time=DUE + DAY + 60)
    lms.extensions = {CY: DUE + 2 * DAY, DI: DUE + DAY}
    round_trip(me, lms)
    assert grades(lms) == {ANN: 20, BO: 16, CY: 20, DI: 18}


@pytest.mark.parametrize("news", ["work", "extension"])
def test_a_mark_that_the_lms_has_overtaken_is_not_sent(me, lms, news):
    me.override(LATE)
    hand_in(lms, {ANN: 50}, time=DUE + 60)
    me.batch(lms.address)
    if news == "work":
        hand_in(lms, {ANN: 100}, time=DUE + 90)
    else:
        lms.extensions[ANN] = DUE + DAY
    assert "run `qgrade batch` again" in push(me) and not lms.writes
    round_trip(me, lms)
    assert grades(lms) == {ANN: 18 if news == "work" else 10}


def test_a_locked_grade_gets_no_write(me, lms):
    lms.locked.add(ANN)
    assert "takes no grade here (1)" in round_trip(me, lms, {ANN: 50})
    assert not lms.writes


def test_a_grade_that_is_dropped_is_not_called_sent(me, lms):
    lms.fail(lms.saving, Reply(None))
    hand_in(lms, {ANN: 50})
    me.batch(lms.address)
    assert "10 was sent, but the LMS shows no grade" in push(me, status=1)
    assert "1 of 1" in push(me)


def test_a_teachers_comment_and_file_survive_a_regrade(me, lms):
    lms.teacher_saves(ANN, comment="Before", files={"notes/a é.pdf": b"1"})
    round_trip(me, lms, {ANN: 50})
    lms.teacher_saves(ANN, comment="After", files={"feedback.html": b"2"})
    assert "nothing to send" in push(me)
    round_trip(me, lms, {ANN: 75})
    grade, comment, files = lms.seen_by(ANN)
    assert grade == 15 and all(words in comment for words in ("Before", "After", "75 / 100"))
    assert files.items() > {"notes/a é.pdf": b"1", "feedback.html": b"2"}.items()
    if lms.name == "moodle":
        assert len(files) == 3 and "50 / 100" not in comment


def test_a_persons_grade_is_replaced_only_when_told(me, lms):
    lms.teacher_saves(BO, 1)
    round_trip(me, lms, {ANN: 50, BO: 50})
    lms.teacher_saves(ANN, 2)
    assert "the grade of 2 is not qgrade's" in round_trip(me, lms, {ANN: 60})
    assert grades(lms) == {ANN: 2, BO: 1}
    assert "REPLACING" in push(me, "--replace", name(ANN))
    assert grades(lms) == {ANN: 12, BO: 1}
    assert "no submission is called that" in push(me, "--replace", "nobody", status=2)
    push(me, "--replace-all")
    assert grades(lms) == {ANN: 12, BO: 10}
    assert '"lms_grade":2.0' in (me.out / "history" / "sent.jsonl").read_text()


def test_a_persons_grade_stays_theirs_though_it_once_equalled_the_mark(me, lms):
    hand_in(lms, {ANN: 50})
    lms.teacher_saves(ANN, 10)
    assert "1 of 1" in round_trip(me, lms)
    assert "is not qgrade's" in round_trip(me, lms, {ANN: 60})


def test_a_grade_that_a_person_removed_is_not_put_back(me, lms):
    round_trip(me, lms, {ANN: 50})
    if lms.name == "moodle":
        lms.teacher_saves(ANN, -1)
    else:
        lms.submissions[ANN].score = None
    assert "has been removed" in push(me) and grades(lms) == {}


def test_a_mark_that_is_now_held_leaves_the_earlier_grade(me, lms):
    round_trip(me, lms, {ANN: 50})
    lms.hand_in(ANN, {"agent.py": agent(0, "review")})
    assert "10 was sent earlier, and stays" in round_trip(me, lms)
    assert grades(lms) == {ANN: 10}


def test_manual_points_a_comment_and_a_mark_without_work(me, lms):
    hand_in(lms, {ANN: 50, BO: 50})
    me.batch(lms.address, "--assignment", me.lab("lab", "[manual]\nreport = 100"))
    entries = 'points = { report = 30 }\ncomment = "<script>a&lt;b"\n'
    override(me, ANN, f'{entries}[students."s9@example.com"]\nmark = 20\nreason = "oral"')
    assert "must still be marked by hand" in push(me)
    assert grades(lms) == {ANN: 8, NED: 2}
    expected = "&lt;script&gt;a&amp;lt;b" if lms.name == "moodle" else "< script>a& lt;b"
    assert expected in lms.seen_by(ANN)[1] and "nothing to send" in push(me)


def test_groups_with_one_name_and_a_members_extension(me, lms):
    me.override(LATE)
    lms.group(1, "O'B & co", [ANN, BO])
    lms.group(2, "O'B & co", [CY, DI])
    hand_in(lms, {ANN: 100, DI: 50}, time=DUE + 60)
    lms.extensions[BO] = DUE + DAY
    lms.group(2, "O'B & co", [NED])  # who joins after it handed in
    lms.teacher_saves(BO, comment="Yours alone")
    round_trip(me, lms)
    assert grades(lms) == {ANN: 20, BO: 20, CY: 9, DI: 9, NED: 9}
    assert all(len(lms.seen_by(user)[2]) == 1 for user in PEOPLE)
    assert [user for user in PEOPLE if "Yours alone" in lms.seen_by(user)[1]] == [BO]
    assert "nothing to send" in push(me)


def test_a_persons_grade_for_one_member_survives_the_groups(me, lms):
    lms.group(1, "Team", [ANN, BO])
    lms.teacher_saves(BO, 3)
    printed = round_trip(me, lms, {ANN: 100})
    if lms.name == "moodle":
        assert grades(lms) == {ANN: 20, BO: 3}
    else:
        assert grades(lms) == {BO: 3} and "the whole group" in printed
        lms.settings["grade_group_students_individually"] = True
        push(me)
        assert grades(lms) == {ANN: 20, BO: 3}


def test_a_dissolved_group_does_not_keep_its_members(me, lms):
    lms.group(1, "One", [ANN])
    lms.group(2, "Two", [BO])
    round_trip(me, lms, {ANN: 50, BO: 60})
    lms.group(2, "Two", [ANN])
    assert "has left the class or the group" in round_trip(me, lms, {BO: 70})
    assert grades(lms) == {ANN: 14, BO: 14}


def test_blind_marking_names_nobody_and_overrides_outlast_it(me, lms):
    lms.blind = True
    hand_in(lms, {ANN: 50, BO: 60})
    printed = me.batch(lms.address)
    override(me, ANN, 'mark = 55\nreason = "r"')
    printed += push(me)
    everything = printed.encode() + b"".join(me.files().values())
    assert b"vell" not in everything.lower() and b"example.com" not in everything
    lms.release()
    assert grades(lms) == {ANN: 11, BO: 12}
    assert "graded 0 now" in me.batch(lms.address) and "vell" in name(ANN).lower()
    assert sorted(me.column().values()) == ["55", "60"]


def test_a_workflow_is_not_skipped_and_a_released_grade_stays_released(me, lms):
    lms.workflow = True
    assert "once you" in round_trip(me, lms, {ANN: 50})
    assert "nothing to send" in push(me)
    assert "1 of 1" in round_trip(me, lms, {ANN: 60})
    assert grades(lms) == {} and not lms.notified
    lms.release()
    assert grades(lms) == {ANN: 12} and "nothing to send" in push(me)
    round_trip(me, lms, {ANN: 70})
    assert grades(lms) == {ANN: 14}


@pytest.mark.parametrize("done", [False, True])
@pytest.mark.parametrize("workflow", [False, True])
def test_a_push_that_is_cut_off_goes_on_and_sends_nothing_twice(me, lms, done, workflow):
    lms.workflow = workflow
    hand_in(lms, {ANN: 10, BO: 20, CY: 30})
    me.batch(lms.address)
    handle = lms.handle

    def die_at_the_second_save(request):
        if lms.saving in request.label and PEOPLE.keys() & lms.writes:
            lms.fail("", DROP, times=99)
            return DROP if not done else handle(request) and DROP
        return handle(request)

    lms.handle = die_at_the_second_save
    assert "Run the command again" in push(me, status=1)
    lms.handle, lms.faults = handle, []
    with (me.out / "history" / "sent.jsonl").open("a") as log:
        log.write('\n{"time": "20')
    push(me)
    lms.release()
    assert grades(lms) == {ANN: 2, BO: 4, CY: 6}
    assert sorted(write for write in lms.writes if write in PEOPLE) == [ANN, BO, CY]
    round_trip(me, lms, {BO: 25})
    assert grades(lms)[BO] == 5


def test_dropped_and_throttled_requests_in_a_class_of_several_pages(me, lms):
    lms.page_size = 2
    hand_in(lms, dict.fromkeys(PEOPLE, 50))
    lms.fail("", Reply(b"Rate Limit Exceeded", 429), after=1)
    lms.fail("submissions", Reply(b"403 Forbidden (Rate Limit Exceeded)", 403), after=1)
    lms.fail("submission", DROP, after=2)
    lms.fail("file", Reply(b"cut", 200, {"Content-Length": 999, "Connection": "close"}))
    lms.fail(lms.saving, Reply(b"Rate Limit Exceeded", 429))
    lms.fail(lms.saving, DROP, after=1, done=True)
    assert "5 of 5" in round_trip(me, lms)
    assert grades(lms) == dict.fromkeys(PEOPLE, 10) and sorted(lms.notified) == list(PEOPLE)


def test_a_file_that_does_not_come_is_no_zero(me, lms):
    hand_in(lms, {ANN: 50, BO: 60})
    lms.fail("file", Reply({"error": "Invalid token", "errorcode": "invalidtoken"}), times=99)
    me.batch(lms.address, status=1)
    assert set(me.column("status").values()) == {"grader-error"}
    assert "Held" in push(me) and not lms.writes
    lms.faults = [("file", DROP, range(999), False)]
    assert "No answer" in me.batch(lms.address, status=1)
    lms.faults = []
    round_trip(me, lms)
    assert grades(lms) == {ANN: 10, BO: 12}


def test_a_folder_begun_from_a_download_goes_on_by_url(me, lms):
    lms.group(1, "Team", [ANN, BO])
    hand_in(lms, {ANN: 50})
    if lms.name == "moodle":
        me.batch({"Team_1_assignsubmission_file/agent.py": agent(50)})
    else:
        me.batch({f"team_5_{next(iter(lms.attachments))}_agent.py": agent(50)})
    assert "was not read from an LMS's URL" in push(me, status=2)
    me.override(f'[students.{next(iter(me.column()))}]\nmark = 60\nreason = "r"')
    assert "graded 0 now" in me.batch(lms.address)
    push(me)
    assert grades(lms) == {ANN: 12, BO: 12} and len(me.column()) == 1


def test_another_assignments_url_is_refused(me, lms):
    round_trip(me, lms, {ANN: 50})
    before = me.files()
    with type(lms)().running() as other:
        other.enrol(ANN, PEOPLE[ANN])
        hand_in(other, {ANN: 70})
        assert f"is not from {lms.address}" in me.batch(other.address, status=2)
    assert me.files() == before


def test_a_wrong_token_is_named_and_not_shown(me, lms, monkeypatch):
    monkeypatch.setenv("QGRADE_LMS_TOKEN", "wrong0token")
    printed = me.batch(lms.address, status=2)
    assert "QGRADE_LMS_TOKEN" in printed and "wrong0token" not in printed
    assert not me.out.exists()


@moodle
def test_moodle_drafts_overrides_and_the_default_group(me, lms):
    me.override(LATE)
    hand_in(lms, {ANN: 100}, status="draft")
    hand_in(lms, {BO: 100, CY: 100}, time=DUE + 60)
    lms.due_dates[BO], lms.overridden = DUE + DAY, {CY}
    printed = round_trip(me, lms)
    assert 'says "draft"' in printed and "overridden in Moodle's gradebook" in printed
    assert grades(lms) == {BO: 20}


@moodle
def test_work_from_moodles_default_group_waits_for_ids(me, lms):
    lms.group(1, "Team", [ANN])
    assert "in no group" in round_trip(me, lms, {BO: 50}) and not lms.writes
    me.override('[students."Default group"]\nids = ["s5@example.com"]')
    push(me)
    assert grades(lms) == {BO: 10}


@moodle
def test_a_student_is_the_same_once_moodle_numbers_them(me, lms):
    lms.numbered = False
    round_trip(me, lms, {ANN: 50, BO: 50})
    lms.numbered = True
    assert "nothing to send" in push(me) and "nothing to send" in round_trip(me, lms)
    assert me.column("id") == {"Ann Vell_user-4": "104", "Bo Müller_user-5": "105"}


@moodle
@pytest.mark.parametrize("edit", ["Task one", 'Task <a href="https://x.invalid">1</a>'])
def test_words_written_into_qgrades_comment_are_a_persons(me, lms, edit):
    round_trip(me, lms, {ANN: 50, BO: 50})
    lms.grades[ANN, 0].comment = lms.grades[ANN, 0].comment.replace("Task 1", edit)
    lms.grades[BO, 0].comment = f"<p>{lms.grades[BO, 0].comment.replace('<br>', '<br /> ')}</p>"
    assert "not as this folder last sent it" in round_trip(me, lms, {ANN: 60, BO: 60})
    assert grades(lms) == {ANN: 10, BO: 12}


@moodle
def test_where_a_person_deleted_a_mark_their_words_stay_below_the_new_score(me, lms):
    round_trip(me, lms, {ANN: 50})
    lms.grades[ANN, 0].comment = lms.grades[ANN, 0].comment.replace(COMMENT_END, "See me.")
    for score in (60, 70):
        round_trip(me, lms, {ANN: score})
    comment = lms.seen_by(ANN)[1]
    assert comment.index("70 / 100") < comment.index("50 / 100") < comment.index("See me.")
    assert "60 / 100" not in comment


@moodle
def test_feedback_that_a_workflow_hides_is_not_written_over(me, lms):
    lms.workflow = True
    round_trip(me, lms, {ANN: 50})
    lms.teacher_saves(ANN, comment="Moderated", files={"notes.txt": b"1"})
    assert "nothing to send" in push(me)
    assert "cannot be read before release" in round_trip(me, lms, {ANN: 60})
    lms.release()
    push(me)
    grade, comment, files = lms.seen_by(ANN)
    assert grade == 12 and "Moderated" in comment and "notes.txt" in files


@moodle
def test_a_grade_that_moodle_would_hide_for_good_is_not_sent(me, lms):
    lms.workflow = True
    lms.group(1, "Team", [ANN])
    hand_in(lms, {ANN: 50})
    lms.group(1, "Team", [BO])
    assert "joined the group after" in round_trip(me, lms) and BO not in lms.writes


@moodle
def test_grading_that_reopens_the_attempt_uses_up_only_one(me, lms):
    lms.reopens = True
    assert "1 of 1" in round_trip(me, lms, {ANN: 50})
    assert "Up to date already: 1" in push(me)
    override(me, ANN, 'comment = "More"')
    assert "reopened" in push(me) and len(lms.attempts[ANN, 0]) == 2
    assert "10 becomes 12" in round_trip(me, lms, {ANN: 60})


@moodle
def test_with_feedback_off_only_the_grade_goes(me, lms):
    lms.feedback = False
    assert "Feedback files are off" in round_trip(me, lms, {ANN: 50})
    assert lms.writes == [ANN] and "nothing to send" in push(me)


@pytest.mark.parametrize(
    ("lms", "settings", "reason"),
    [
        (FakeMoodle, {"maximum": -2}, "not graded in points"),
        (FakeMoodle, {"method": "rubric"}, "rubric"),
        (FakeMoodle, {"reopens": True, "teams": True}, "reopen"),
        (FakeCanvas, {"settings": {"grading_type": "pass_fail"}}, "not graded in points"),
        (FakeCanvas, {"settings": {"moderated_grading": True, "grades_published": False}}, "moder"),
    ],
    indirect=["lms"],
)
def test_an_assignment_that_cannot_take_points_is_refused(me, lms, settings, reason):
    vars(lms).update(settings)
    hand_in(lms, {ANN: 50})
    me.batch(lms.address)
    assert reason in push(me, status=2) and not lms.writes


@canvas
def test_canvass_own_late_policy_excuses_and_renamed_files(me, lms):
    me.override(LATE)
    lms.late_policy, lms.upload_status = {"late_submission_deduction_enabled": True}, 201
    lms.hand_in(ANN, {"agent-1.py": agent(100), "helper-2.py": b""})
    hand_in(lms, {BO: 100, CY: 100, DI: 100}, time=DUE + 60)
    lms.submissions[CY].late_policy_status, lms.submissions[DI].excused = "extended", True
    printed = round_trip(me, lms)
    assert "its own late penalty" in printed and "excused in Canvas" in printed
    assert grades(lms) == {ANN: 20, CY: 20}
    assert "agent.py" in OutputFolder(me.out).report(name(ANN)).source
    assert not any(TOKEN.encode() in request.raw for request in lms.storage_requests)


@canvas
def test_a_student_who_changed_group_in_canvas_holds_the_new_groups_mark(me, lms):
    lms.group(1, "One", [ANN, BO])
    lms.group(2, "Two", [CY])
    hand_in(lms, {ANN: 100, CY: 50})
    lms.group(2, "Two", [BO])
    assert "different work" in round_trip(me, lms)
    assert grades(lms) == {ANN: 20}


@canvas
def test_a_class_read_by_url_can_still_fill_a_gradebook(me, lms):
    lms.group(1, "Team", [ANN, BO])
    hand_in(lms, {ANN: 50})
    people = [Person(*PEOPLE[user].split(), str(user), f"s{user}") for user in PEOPLE]
    me.batch(lms.address, "--column", "Lab 3", book=gradebook("canvas", people))
    assert me.sent("canvas") == {"4": 5, "5": 5}
