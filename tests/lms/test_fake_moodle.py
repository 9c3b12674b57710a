"""The fake Moodle, and qgrade's reading, against the replies of a real site."""

import json
from datetime import UTC, datetime

import pytest

from grader.errors import UserError
from grader.lms.remote.connection import connect
from tests.lms.fakes.moodle import FakeMoodle
from tests.lms.fakes.server import DAY, DUE, TOKEN, Reply, Request, serving

# What differs between any two sites.
FREE = {"timemodified", "fileurl", "itemid", "gradingstatus"}


@pytest.fixture
def recorded(shared):
    return lambda name: json.loads((shared / "lms/moodle/api" / f"{name}.json").read_bytes())


@pytest.fixture
def lms():
    with FakeMoodle().running() as fake:
        for user, name in {5: "Tamsin Vell", 7: "小明 王", 8: "Niamh O'Brannock"}.items():
            fake.enrol(user, name)
        yield fake


@pytest.fixture
def replay(lms, recorded):
    """Puts recorded requests to the fake, whose replies must be parts of the recorded ones."""

    def replay(*names, ignoring=()):
        for name in names:
            request, response = (recorded(name)[key] for key in ("request", "response"))
            form = request.get("form") or request["query"]
            form = {key: TOKEN if value == "TOKEN" else str(value) for key, value in form.items()}
            files = request.get("files", {})
            files = {key: (f["filename"], f["content"].encode()) for key, f in files.items()}
            path = request["url"].removeprefix("http://127.0.0.1:8400")
            reply = lms.handle(Request("POST", path, {}, form, files, b""))
            assert reply.status == response["status"], name
            assert is_part(reply.body, response["json"], FREE | set(ignoring)), (name, reply.body)

    return replay


def is_part(fake, real, free):
    if isinstance(fake, dict):
        return isinstance(real, dict) and all(
            key in real
            and (type(value) is type(real[key]) if key in free else is_part(value, real[key], free))
            for key, value in fake.items()
        )
    if isinstance(fake, list):
        found = all(any(is_part(item, each, free) for each in real) for item in fake)
        return found and bool(fake) == bool(real)
    return fake == real and type(fake) is type(real)


def test_the_class(lms, replay):
    replay("06-user-flags-none", "08-grades-none")
    lms.hand_in(5, {"agent.py": bytes(862)})
    lms.extensions, lms.due_dates = {10: DUE + 3 * DAY}, {6: DUE + 5 * DAY}
    lms.locked, lms.overridden = {8}, {7}
    replay("03-course-module", "03-assignments", "04-participants", "05-submissions")
    replay("06-user-flags", "12-gradebook", "12-participant-override")


def test_groups_and_blind_marking(lms, replay):
    lms.id, lms.blind = 12, True
    lms.hand_in(5, {"agent.py": bytes(862)})
    replay("blind-submissions")
    replay("blind-participants", "blind-user-mappings", ignoring=["fullname", "id"])
    lms.id, lms.blind, lms.attempts, lms.people = 11, False, {}, {5: "Tamsin Vell"}
    lms.group(2, "Équipe_2 / O'B & co", [5])
    lms.hand_in(5, {"agent.py": bytes(862)})
    replay("group-participants")
    replay("group-submissions", ignoring=["filesize"])


def test_saving_and_reading_back(lms, replay):
    lms.hand_in(5, {"agent.py": bytes(862)})
    replay("09-upload")
    lms.drafts[766934972] = lms.drafts.popitem()[1]
    replay("error-upload-same-name", "10-save-grade", "10-save-grade-zero")
    replay("08-grades", "11-submission-status", "error-save-without-comment")
    replay("silent-grade-above-maximum")
    assert lms.seen_by(5)[:2] == (7.6, "<p>Too high</p>")
    lms.overridden = {7}
    replay("silent-grade-overridden")
    assert lms.seen_by(7)[:2] == (None, "<p>Over</p>")


def test_what_a_workflow_hides(lms, replay):
    lms.workflow = True
    lms.hand_in(5, {"agent.py": bytes(862)})
    replay("workflow-save-readyforreview", "workflow-submission-status-unreleased")


def test_errors(replay):
    replay("error-invalid-token", "error-upload-bad-token")
    replay("error-download-bad-token", "error-download-missing")


@pytest.fixture
def real(recorded, monkeypatch):
    """Reads an assignment from a server that only repeats the recorded replies."""
    monkeypatch.setenv("QGRADE_LMS_TOKEN", TOKEN)

    def read(cmid, *names, user=None):
        usual = ["03-course-module", "03-assignments", "04-participants", "05-submissions"]
        usual += ["06-user-flags", "08-grades", "12-gradebook", "12-participant-override"]
        replies = {"mod_assign_get_user_mappings": {"assignments": []}}
        for each in map(recorded, [*usual, *names]):
            replies[each["request"]["form"]["wsfunction"]] = each["response"]["json"]
        with (
            serving(lambda request: Reply(replies[request.fields["wsfunction"]])) as root,
            connect(f"{root}/mod/assign/view.php?id={cmid}") as remote,
        ):
            if user:
                return remote.read(user)
            remote.rules()
            return {handin.name: handin for handin, _ in remote.roster(None).work}

    return read


def test_real_submissions(real):
    work = real(101)
    assert len(work) == 10 and "Ned Gone_user-9" not in work
    assert work["Dara Draft_user-14"].hold_reason == 'Moodle says "draft"'
    assert work["Ezra Tension_user-10"].extension == datetime(2026, 12, 21, 23, 59, tzinfo=UTC)
    assert work["Zoë Müller-Ibáñez_user-6"].extension == datetime(2026, 12, 23, 23, 59, tzinfo=UTC)


def test_real_groups_and_participants(real):
    work = real(102, "group-participants", "group-submissions")
    assert work["Team A_1"].members == (4, 6, 9) and work["Default group"].is_ownerless
    assert work["Équipe_2 / O'B & co_2"].members == (5, 8)
    work = real(103, "blind-participants", "blind-submissions", "blind-user-mappings")
    assert sorted(work) == ["Participant_124", "Participant_127", "Participant_131"]


def test_real_feedback(real):
    held = real(101, "11-submission-status", user=5)
    assert (held.grade, held.comment, held.closed) == (7.6, "<p>First comment é 王</p>", "")
    assert [file.path for file in held.files] == ["feedback.html"] and not held.pages
    assert "locked" in real(101, "11-submission-status", user=8).closed
    assert real(104, "workflow-submission-status-unreleased", user=5).hidden_since


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("error-student-token", "teacher"),
        ("warning-student-token", "teacher"),
        ("error-invalid-token", "new token"),
        ("warning-unknown-course", "not an assignment"),
        ("rubric-course-module", "rubric"),
    ],
)
def test_real_refusals(real, name, said):
    with pytest.raises(UserError, match=said):
        real(101, name)
        real(101, name, "workflow-submission-status-unreleased", user=5)
