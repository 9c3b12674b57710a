import unicodedata
import warnings
import zipfile
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.errors import UserError
from grader.intake.wanted import AGENT, Wanted
from grader.lms import download as downloads
from grader.lms.download import open_download
from grader.lms.join import SYSTEMS
from grader.lms.names import file_name
from tests.lms import classes
from tests.lms.classes import PEOPLE, TAMSIN, agent, handed_in
from tests.support.files import unpacked, zipped

A, B = agent(1), agent(2)


@pytest.fixture
def read(tmp_path):
    def read(files, form="zip", wanted=AGENT):
        path = tmp_path / "download.zip"
        if form == "zip":
            path.write_bytes(files if isinstance(files, bytes) else zipped(files))
        else:
            path = unpacked(files, tmp_path / "download")
        with open_download(path, wanted) as download:
            read.system = download.system and download.system.name
            read.strays = download.strays
            read.handins = {handin.name: handin for handin, _ in download.work}
            return {
                handin.name: {p: f.read() for p, f in files.items()}
                for handin, files in download.work
            }

    return read


@pytest.mark.parametrize("system", classes.SYSTEMS)
@pytest.mark.parametrize("form", ["zip", "folder"])
@pytest.mark.parametrize("wrapper", ["", "Lab 3/"])
def test_each_system_is_recognised(read, system, form, wrapper):
    files = {"notes.pdf": b"", "__MACOSX/._x.py": b"", ".DS_Store": b""}
    for person in PEOPLE:
        files |= handed_in(system, person, {"agent.py": agent(person.id), "my_util 2.py": b""})
    work = read({wrapper + name: data for name, data in files.items()}, form)
    assert (read.system, read.strays) == (system, ["notes.pdf"])
    assert {read.handins[name].key: files for name, files in work.items()} == {
        p.user if system == "blackboard" else p.id: {"agent.py": agent(p.id), "my_util 2.py": b""}
        for p in PEOPLE
    }


@pytest.mark.parametrize(
    ("path", "name", "file"),
    [
        ("velltamsin_LATE_4021_88310_bell.py", "velltamsin_4021", "bell.py"),
        ("velltamsin_late_4021_88310_2026_3_lab.py", "velltamsin_4021", "2026_3_lab.py"),
        ("Vell_Tamsin_4021_88310_agent-2.py", "Vell_Tamsin_4021", "agent.py"),
        ("vell_4021_88310_lab-3.py", "vell_4021", "lab-3.py"),
        ("12_4021_88310_bell.py", "12_4021", "bell.py"),
        ("LATE_anon_k7Qx2_88310_bell.py", "anon_k7Qx2", "bell.py"),
        ("Tamsin Vell_731_assignsubmission_file_/src/a.py", "Tamsin Vell_731", "src/a.py"),
        ("Tamsin Vell_731_assignsubmission_file_my_a.py", "Tamsin Vell_731", "my_a.py"),
        ("Participant_731_assignsubmission_file/a.py", "Participant_731", "a.py"),
        ("Default group_assignsubmission_file/a.py", "Default group", "a.py"),
        ("Lab 3_123_attempt_2026-03-02-21-54-07_1_2_a.py", "123", "1_2_a.py"),
        ("51-20 - Ann Lee-Ray - Mar 2, 2026 954 PM - a - b.py", "Ann Lee-Ray_51", "a - b.py"),
        ("51-20_Ann Lee_Mar 2, 2026 954 PM_a.py", "Ann Lee_51", "a.py"),
        ("51-20 - Ann Lee - 02.03.2026 2154/index.html", "Ann Lee_51", "index.html"),
    ],
)
def test_names(read, path, name, file):
    assert read({path: A}) == {name: {file: A}}


@pytest.mark.parametrize(
    ("stamp", "time"),
    [("105 PM", (13, 5)), ("120 AM", (1, 20)), ("1205 AM", (0, 5)), ("1205\u202fPM", (12, 5))],
)
def test_brightspace_times(read, stamp, time):
    read({f"51-20 - Ann Lee - Mar 2, 2026 {stamp}/a.py": A})
    assert read.handins["Ann Lee_51"].submitted == datetime(2026, 3, 2, *time)


@pytest.mark.parametrize("system", ["blackboard", "brightspace"])
def test_the_newest_agent_counts_with_the_newest_copy_of_each_helper(read, system):
    files = handed_in(system, TAMSIN, {"agent.py": A, "util.py": b"1", "data.py": b"1"}, day=1)
    files |= handed_in(system, TAMSIN, {"final.py": B}, day=9)
    files |= handed_in(system, TAMSIN, {"util.py": b"2"}, day=10)
    files |= handed_in(system, TAMSIN, {"essay.pdf": b""}, day=20)
    [work], [handin] = read(files).values(), read.handins.values()
    assert work == {"final.py": B, "util.py": b"2", "data.py": b"1", "essay.pdf": b""}
    assert (handin.submitted.day, handin.hold_reason) == (10, "")


@pytest.mark.parametrize(
    "path", ["vell_4021_text.html", "Vell_4021_assignsubmission_onlinetext/onlinetext.html"]
)
def test_text_typed_into_the_lms_is_for_a_person_to_read(read, path):
    assert list(read({path: b"<div>see my repository</div>"}).values()) == [{}]
    assert all("only text or a link" in handin.hold_reason for handin in read.handins.values())


def test_a_blackboard_receipt_restores_names_and_tells_of_a_missing_file(read):
    files = handed_in("blackboard", TAMSIN, {"agent.py": A, "gone.py": B})
    receipt, _, gone = files
    del files[gone]
    files[receipt] = files[receipt].replace(b"filename: agent.py", "filename: agént.py".encode())
    assert read(files) == {"tvell": {"agént.py": A}}
    assert "gone.py" in read.handins["tvell"].hold_reason


def test_a_blackboard_comment_cannot_claim_another_name(read):
    files = handed_in("blackboard", classes.NAMESAKE, {"agent.py": A})
    receipt = next(iter(files))
    files[receipt] = files[receipt].replace(b"Comments:\n", b"Comments:\nName: X (vell2)\n")
    assert list(read(files)) == ["t_vell2"]


def test_a_path_that_a_zip_holds_twice_is_held(read, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "2.zip", "w") as twice,
        warnings.catch_warnings(action="ignore"),
    ):
        twice.writestr("vell_1_2_agent.py", A)
        twice.writestr("vell_1_2_agent.py", B)
    read((tmp_path / "2.zip").read_bytes())
    assert "two files called agent.py" in read.handins["vell_1"].hold_reason


def test_accents_survive_a_zip_made_on_macos(read):
    decomposed = unicodedata.normalize("NFD", "Zoë").encode()
    unflagged = zipped({"#####\\agent.py": A}).replace(b"#####", decomposed)
    assert list(read(unflagged)) == ["Zoë"]


@pytest.mark.parametrize(("form", "wrapper"), [("folder", ""), ("zip", ""), ("zip", "class/")])
def test_a_plain_folder(read, form, wrapper):
    files = {"ann/src/agent.py": A, "bo.b.py": B, "cy.zip": b"z", "cy/agent.py": A, "README": b""}
    assert read({wrapper + name: data for name, data in files.items()}, form) == {
        "ann": {"src/agent.py": A},
        "bo.b": {"bo.b.py": B},
        "cy": {"agent.py": A},
        "cy.zip": {"cy.zip": b"z"},
    }
    assert (read.system, read.strays) == (None, ["README"])


def test_a_class_of_one_keeps_its_name(read):
    assert list(read({"ann/main.py": A, "ann/util.py": b""}, "folder")) == ["ann"]


def test_dated_file_names_are_not_taken_for_canvas(read):
    assert len(read({"ann_2026_03_lab.py": A, "bo_2026_03_lab.py": B})) == 2
    assert read.system is None


def test_names_that_differ_only_in_case_get_a_report_each(read):
    assert list(read({"Ann/agent.py": A, "ann/agent.py": B})) == ["Ann", "ann~2"]


def test_links_and_empty_folders_are_listed_and_not_followed(read, tmp_path):
    (tmp_path / "secret.py").write_bytes(B)
    folder = unpacked({"ann/agent.py": A}, tmp_path / "download")
    (folder / "ann" / "link.py").symlink_to(tmp_path / "secret.py")
    (folder / "bo").mkdir()
    assert read({}, "folder") == {"ann": {"agent.py": A}}
    assert read.strays == ["ann/link.py", "bo/"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not a zip", "damaged, or is not a zip"),
        (zipped({"notes.txt": b""}), "no submissions"),
        (zipped({"agent.py": A, "util.py": b""}), "qgrade run"),
    ],
    ids=["damaged", "empty", "single"],
)
def test_what_is_not_a_class(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_a_download_past_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_BYTES", 10**6)
    with pytest.raises(UserError, match="more than 1 MB"):
        read({"ann/agent.py": bytes(2 * 10**6)})


@given(st.text(max_size=300))
def test_a_report_name_is_always_a_plain_visible_file(name):
    safe = file_name(name)
    assert safe.isprintable() and "/" not in safe and safe[0] != "." and len(safe.encode()) <= 200


PARTS = ["_", "-", " - ", "/", "7", "4021", "LATE", "anon", "é", "Mar 2, 2026 954 PM", "a.py"]
PARTS += ["_assignsubmission_file", "_attempt_2026-13-02-21-54-07", "Feb 31, 2026 999", ".txt"]


@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_any_path_is_read_or_declined(path):
    for system in SYSTEMS.values():
        entry = system.entry(path)
        assert entry is None or (entry.key in path and path.endswith(entry.file or ""))


PACMAN = Wanted(("QLearningAgent",), ("qlearningAgents.py",), for_a_course=True)
NOTEBOOK = Wanted(("q_learning",), ("Q-Learning.ipynb",), for_a_course=True)
LEARNER, CELLS = b"class QLearningAgent: ...", b'{"source": "import gym\\ndef q_learning(env):"}'
PROJECTS = {
    PACMAN: {
        "qlearningAgents.py": LEARNER,
        "qlearningAgents_old.py": LEARNER,
        "game.py": b"class Agent: ...",
        "ghostAgents.py": b"class GhostAgent(Agent): ...",
        "pacman.py": b"from qlearningAgents import QLearningAgent",
    },
    NOTEBOOK: {"Q-Learning.ipynb": CELLS, "Q-Learning Solution.ipynb": CELLS},
}


@pytest.mark.parametrize("wanted", PROJECTS)
def test_a_course_project_is_one_students_work(read, wanted):
    project = PROJECTS[wanted]
    with pytest.raises(UserError, match="one submission"):
        read(project, wanted=wanted)
    for top, names in (("", ["ann"]), ("", ["ann", "bo"]), ("class/", ["ann", "bo"])):
        files = {f"{top}{n}/{path}": data for n in names for path, data in project.items()}
        assert read(files, wanted=wanted) == dict.fromkeys(names, project)


@pytest.mark.parametrize(("wanted", "code"), [(PACMAN, LEARNER), (NOTEBOOK, CELLS)])
def test_loose_files_are_a_class_though_one_has_the_wanted_name(read, wanted, code):
    suffix = wanted.file.rpartition(".")[2]
    files = dict.fromkeys([wanted.file, f"ann.{suffix}", f"bo.{suffix}"], code)
    assert len(read(files, wanted=wanted)) == 3


@pytest.mark.parametrize(
    ("wanted", "first", "second", "counts"),
    [
        (PACMAN, {"mine.py": LEARNER}, {"final.py": LEARNER}, {"final.py"}),
        (PACMAN, {"all.zip": zipped(PROJECTS[PACMAN])}, {"final.py": LEARNER}, {"final.py"}),
        (PACMAN, {"q.py": LEARNER}, {"v.py": b"class ValueAgent: ..."}, {"q.py", "v.py"}),
        (NOTEBOOK, {"one.ipynb": CELLS}, {"two.ipynb": CELLS}, {"two.ipynb"}),
        (NOTEBOOK, {"one.ipynb": CELLS}, {"plots.ipynb": b"{}"}, {"one.ipynb", "plots.ipynb"}),
        (AGENT, {"agent.py": A}, {"figs.zip": zipped({"a.png": b""})}, {"agent.py", "figs.zip"}),
        (AGENT, {"agent.py": A}, {"base.py": b"class BaseAgent: ..."}, {"agent.py", "base.py"}),
        (AGENT, {"agent.py": A}, {"new.ipynb": b'"if fast:\\n    Agent = Q"'}, {"new.ipynb"}),
        (AGENT, {"agent.py": A}, {"new.py": b"class Q: ...\nAgent = Q"}, {"new.py"}),
    ],
)
def test_only_a_later_agent_replaces_an_earlier_one(read, wanted, first, second, counts):
    files = handed_in("brightspace", TAMSIN, first, 1) | handed_in("brightspace", TAMSIN, second, 2)
    [found] = read(files, wanted=wanted).values()
    assert set(found) == counts


@pytest.mark.parametrize("file", ["nim.py", "Q-Learning.ipynb", "lab-3.py"])
@pytest.mark.parametrize("added", ["", "-2", "-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"])
@pytest.mark.parametrize("others", [{}, {"report.pdf": b""}])
def test_the_wanted_file_gets_its_name_back_from_canvas(read, file, added, others):
    files = handed_in("canvas", TAMSIN, {file.replace(".", f"{added}."): A} | others)
    [found] = read(files, wanted=Wanted(files=(file,))).values()
    assert set(found) == {file, *others}
