"""Late penalties, attempts, groups and posting, as the commands meet them in Moodle and Canvas."""

import pytest

from tests.batch.pushing import ANN, BO, CY, DI, grades, push
from tests.batch.test_push import LATE, canvas, hand_in, moodle, override, round_trip
from tests.lms.fakes.canvas import TEACHER, Comment
from tests.lms.fakes.server import DAY, DUE


@moodle
def test_moodles_late_penalty_is_not_taken_on_top_of_ours(me, lms):
    lms.penalty = 10
    me.override(LATE)
    hand_in(lms, {ANN: 100})
    hand_in(lms, {BO: 100}, time=DUE + 60)
    assert "would take its own late penalty as well" in round_trip(me, lms)
    assert grades(lms) == {ANN: 20}
    me.override("")
    me.export("--confirm-removed")
    assert "takes its own late penalty" in push(me)
    assert grades(lms) == {ANN: 20, BO: 18}


@moodle
def test_a_mark_that_was_already_lowered_twice_is_listed(me, lms):
    me.override(LATE)
    hand_in(lms, {ANN: 100}, time=DUE + 60)
    round_trip(me, lms)
    lms.penalty = 10
    assert "sent earlier, so check it there" in push(me)


@moodle
@pytest.mark.parametrize("in_group", [False, True])
def test_a_reopened_attempt_is_graded_on_the_last_files(me, lms, in_group):
    me.override(LATE)
    if in_group:
        lms.group(1, "Team", [ANN, BO])
    hand_in(lms, {ANN: 50})
    lms.reopen(ANN)
    lms.reopen(ANN)
    round_trip(me, lms)
    assert grades(lms) == ({ANN: 10, BO: 10} if in_group else {ANN: 10})
    assert "nothing to send" in round_trip(me, lms)
    round_trip(me, lms, {ANN: 75})
    assert grades(lms)[ANN] == 15


@moodle
def test_automatic_reopening_leaves_the_class_as_it_was(me, lms):
    lms.reopens = True
    round_trip(me, lms, {ANN: 50, BO: 60})
    lms.downloads = []
    assert "Read 2 submissions from Moodle, and graded 0 now" in me.batch(lms.address)
    assert sorted(me.column().values()) == ["50", "60"] and not lms.downloads
    assert "Up to date already: 2" in push(me)


@moodle
def test_a_new_mark_reaches_the_gradebook_after_a_reopening(me, lms):
    round_trip(me, lms, {ANN: 50})
    lms.reopen(ANN)
    assert "nothing to send" in round_trip(me, lms)
    override(me, ANN, 'mark = 60\nreason = "appeal"')
    assert "10 becomes 12" in push(me)
    grade, comment, files = lms.seen_by(ANN)
    assert grade == 12 and "60" in comment and len(files) == 1


@moodle
def test_work_that_was_on_time_is_not_made_late_by_its_reopening(me, lms):
    lms.penalty = 10
    hand_in(lms, {ANN: 50})
    lms.reopen(ANN)
    assert "would count as late" in round_trip(me, lms) and not lms.writes


@pytest.mark.parametrize(("file", "mark"), [("report.pdf", "100"), ("agent.rar", "0")])
def test_earlier_code_is_graded_only_if_the_last_attempt_can_hold_none(me, lms, file, mark):
    me.override(LATE)
    hand_in(lms, {ANN: 100})
    if lms.name == "moodle":
        lms.reopen(ANN)
    lms.hand_in(ANN, {file: b"%PDF"}, time=DUE + DAY)
    me.batch(lms.address)
    assert list(me.column().values()) == [mark]


@canvas
def test_a_member_who_dropped_the_course_does_not_block_the_group(me, lms):
    lms.group(1, "Team", [ANN, BO, CY])
    lms.dropped, lms.invited = {BO}, {CY}
    assert "2 of 2" in round_trip(me, lms, {ANN: 50})
    assert grades(lms)[ANN] == grades(lms)[CY] == 10 and len(me.column()) == 1


@canvas
def test_a_member_whom_the_token_cannot_see_is_named(me, lms):
    lms.group(1, "Team", [ANN, BO])
    lms.unseen = {BO}
    printed = round_trip(me, lms, {ANN: 50})
    assert "would also go to Bo Müller, whose submission this token cannot see" in printed
    assert not lms.writes


@canvas
def test_push_says_who_sees_a_regrade_at_once(me, lms):
    lms.workflow = True
    assert "already posted, so" not in round_trip(me, lms, {ANN: 50})
    lms.post_grades()
    printed = round_trip(me, lms, {ANN: 60, BO: 60})
    [line] = [line for line in printed.splitlines() if "already posted, so" in line]
    assert "vellann" in line and grades(lms) == {ANN: 12}


@canvas
@pytest.mark.parametrize("individually", [False, True])
def test_the_teacher_and_each_member_see_a_groups_feedback_once(me, lms, individually):
    lms.settings["grade_group_students_individually"] = individually
    lms.group(1, "Team", [ANN, BO, CY])
    assert "3 of 3" in round_trip(me, lms, {ANN: 50})
    for user in (ANN, BO, CY):
        assert len(lms.seen_in_speedgrader(user)) == 1
        assert lms.seen_by(user)[1].count("Automatic feedback:") == 1
    assert "nothing to send" in push(me)


@canvas
@pytest.mark.parametrize("newcomer", [ANN, DI])
def test_feedback_reaches_members_whose_attempts_differ(me, lms, newcomer):
    lms.group(1, "Team", [BO, CY])
    hand_in(lms, {BO: 40})
    lms.group(1, "Team", [newcomer])
    assert "3 of 3" in round_trip(me, lms, {BO: 50})
    for user in (BO, CY, newcomer):
        assert len(lms.seen_in_speedgrader(user)) == 1
        assert lms.seen_by(user)[1].count("Automatic feedback:") == 1
    assert "nothing to send" in push(me)


@canvas
def test_a_resubmission_with_the_same_mark_gets_its_own_feedback(me, lms):
    round_trip(me, lms, {ANN: 50})
    round_trip(me, lms, {ANN: 50})
    assert [comment.attempt for comment in lms.submissions[ANN].comments] == [1, 2]
    assert "50 / 100" in lms.seen_by(ANN)[1] and "nothing to send" in push(me)


@canvas
def test_the_test_student_is_left_out(me, lms):
    lms.enrol(99, "Test Student")
    lms.test_student = 99
    round_trip(me, lms, {ANN: 50, 99: 100})
    assert grades(lms) == {ANN: 10} and list(me.column().values()) == ["50"]
    assert not any(b"Student, Test" in content for content in me.files().values())


@canvas
def test_a_teacher_who_is_also_a_student_sends_each_comment_once(me, lms):
    lms.enrol(TEACHER, "Tess Teacher")
    assert "1 of 1" in round_trip(me, lms, {ANN: 50})
    comments = lms.submissions[ANN].comments
    comments.append(Comment(lms.tick(), ANN, "Automatic feedback: is this right?", [], 1))
    assert "nothing to send" in push(me) and len(comments) == 2


@canvas
@pytest.mark.parametrize("tilde", ["~", "%7E"])
def test_a_url_with_sharded_ids(me, lms, tilde):
    lms.path = "courses/1234~12/assignments/1234~345"
    lms.address = f"{lms.root}/{lms.path.replace('~', tilde)}"
    me.override(LATE)
    lms.extensions[ANN] = DUE + DAY
    hand_in(lms, {ANN: 50}, time=DUE + 60)
    round_trip(me, lms)
    assert grades(lms) == {ANN: 10}
