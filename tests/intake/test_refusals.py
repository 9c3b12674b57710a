"""Uploads that are past a limit, damaged or hostile."""

import contextlib
import io
import os
import stat
import sys
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.errors import UserError
from grader.intake import limits
from grader.intake.archive import MB, ArchiveError, Budget, list_zip, safe_path
from grader.intake.read import read_submission, submission_from_files
from tests.intake.uploads import OTHER, Loading, read
from tests.support.files import ALICE, jupyter_notebook, unpacked, zipped


def nested(depth):
    return {"a.zip": zipped(nested(depth - 1))} if depth else {"agent.py": ALICE}


def locked():
    archive = bytearray(zipped({"agent.py": ALICE}))
    archive[archive.index(b"PK\1\2") + 8] |= 1
    return bytes(archive)


REFUSED = {
    "different agents: agent (1).py, agent.py": {"agent.py": ALICE, "agent (1).py": OTHER},
    "different agents: a.py, b.py": {"a.py": ALICE, "b.py": OTHER},
    "a MATLAB file (RL_main.m)": {"RL_main.m": "Q = zeros(100, 4);", "report.pdf": ""},
    "a RAR archive (work.rar)": {"work.rar": b"Rar!\x1a\7"},
    "Found report.pdf, but no Python": {"report.pdf": ""},
    "holds no files": {},
    "agent.py is empty": {"agent.py": "\n"},
    "no class Agent. It defines Robot": {"agent.py": "class Robot: pass"},
    "No class Agent is defined in a.py, b.py": {"a.py": "", "b.py": "print('Agent')"},
    "not UTF-8": {"agent.py": ALICE.encode("utf-16")},
    "not a Jupyter notebook": {"agent.ipynb": '{"cells": [{"source": "Agent"}]}'},
    "a.zip is damaged": {"a.zip": zipped({"agent.py": ALICE})[:-30]},
    "password": {"a.zip": locked()},
    "other than Deflate": {"a.zip": zipped({"agent.py": ALICE}, zipfile.ZIP_BZIP2)},
    "Zips are nested more than 3": nested(4),
    "more than 20 zips": {f"{n}.zip": zipped({}) for n in range(21)},
    "More than 20 files may be": {f"{n}/agent.py": ALICE for n in range(21)},
    "more than 5,000 Python files": {f"{n}.py": "" for n in range(5001)},
    "Folders are nested more than 20": {"a/" * 21 + "agent.py": ALICE},
    "more than 50,000 files": {"a.zip": b"PK\1\2" * 50_001},
    "larger than the limit of 0.5 MB": {"agent.py": ALICE + "#" * MB},
    "nested too deeply": {"agent.py": ALICE + "x = " + "-" * 100_000 + "1"},
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_say_what_was_found(message):
    problem = read(REFUSED[message]).problem
    assert message in problem.message
    assert problem.code in ("missing-agent", "syntax-error") and problem.hint


ABSENT = ["MATLAB", "no Python", "no files", "is empty", "class Agent", "not UTF-8", "too deeply"]


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_is_held_unless_the_work_is_plainly_absent_or_wrong(message):
    is_absent = any(words in message for words in ABSENT)
    assert bool(read(REFUSED[message]).hold_reasons) != is_absent or message == "not UTF-8"


def test_up_to_the_limits_is_accepted():
    assert read(nested(3)).problem is None
    assert read({"a/" * 20 + "agent.py": ALICE + "#" * 490_000}).problem is None


def test_source_that_compiles_in_exponential_time_is_cut_off(monkeypatch):
    monkeypatch.setattr(limits, "PARSER_SECONDS", 1)
    lines = [f"{' ' * n}try: pass\n{' ' * n}finally:\n" for n in range(18)]
    source = "".join(lines) + " " * 18 + "x = 1;" * 1000
    assert "too deeply" in read({"agent.py": source}).problem.message


def test_a_failure_of_the_parsing_process_is_not_the_students(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(UserError, match="Try again"):
        read({"agent.py": ALICE})


def test_a_zip_bomb_is_never_unpacked():
    bomb = zipped({"agent.py": bytes(20 * MB)})
    liar = bomb.replace((20 * MB).to_bytes(4, "little"), (1000).to_bytes(4, "little"))
    tracemalloc.start()
    messages = [read({"a.zip": archive}).problem.message for archive in (bomb, liar)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "larger than the limit" in messages[0] and "damaged" in messages[1]
    assert peak < 5 * MB


def test_links_and_special_files_in_a_folder_are_not_followed(tmp_path):
    outside = unpacked({"agent.py": ALICE}, tmp_path / "outside")
    folder = unpacked({"report.pdf": ""}, tmp_path / "student")
    (folder / "agent.py").symlink_to(outside / "agent.py")
    (folder / "code").symlink_to(outside)
    os.mkfifo(folder / "pipe.py")
    submission = read_submission(folder)
    assert (submission.files, submission.problem.code) == ({}, "missing-agent")
    assert "agent.py, code" in submission.notes[0]
    assert read_submission(folder / "code").problem is None  # the user's own link is followed


def test_links_and_escaping_paths_in_a_zip_are_ignored(tmp_path):
    link = zipfile.ZipInfo("sub/agent.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    names = ["../agent.py", str(tmp_path / "agent.py"), "C:\\agent.py", link]
    archive = zipped({"agent.py": ALICE} | dict.fromkeys(names, OTHER))
    submission = read_submission(unpacked({"a.zip": archive}, tmp_path / "in") / "a.zip")
    assert submission.files == {"agent.py": ALICE}
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "in"]


def test_nothing_is_run(tmp_path):
    read({"agent.py": f"open({str(tmp_path / 'ran')!r}, 'w')\n{ALICE}"})
    assert not list(tmp_path.iterdir())


def read_zip(content, label, budget):
    members = list_zip(io.BytesIO(content), label, budget).members
    return {member.path: member.read() for member in members}


def test_a_zip_is_read_within_its_budget():
    archive = zipped({"a": b"x" * MB, "b/": b"", "b/c": b"y" * MB})
    assert list(read_zip(archive, "z", Budget(3, 2 * MB))) == ["a", "b/c"]
    for budget in (Budget(2, 2 * MB), Budget(3, 2 * MB - 1)):
        with pytest.raises(ArchiveError, match="more than"):
            read_zip(archive, "z", budget)


def mutated(content):
    def apply(edits):
        result = bytearray(content)
        for position, byte in edits:
            result[position] = byte
        return bytes(result)

    edit = st.tuples(st.integers(0, len(content) - 1), st.integers(0, 255))
    return st.lists(edit, min_size=1, max_size=4).map(apply)


SMALL_ZIP = zipped({"é/agent.py": "class Agent: pass", "b.py": "x = 1"})


@settings(max_examples=400)
@given(mutated(SMALL_ZIP))
def test_fuzzed_zips_give_safe_paths_or_a_message(archive):
    with contextlib.suppress(ArchiveError):
        for path in read_zip(archive, "z", Budget(10, MB)):
            assert safe_path(path) == path


PIECES = ["agent", "Agent", "p", "__init__", "random", " (1)", "/", "/", "\\", "..", "\0", "\udc80"]
PATHS = st.builds(
    lambda pieces, ending: "".join(pieces) + ending,
    st.lists(st.sampled_from(PIECES), max_size=4),
    st.sampled_from([".py", ".py", ".py", ".ipynb", ".zip", ""]),
)
LINES = [
    "class Agent: pass",
    "import p.p",
    "from . import *",
    "from ..p import Agent",
    "import random",
]
CONTENTS = st.one_of(
    st.lists(st.sampled_from(LINES), max_size=3).map(lambda lines: "\n".join(lines).encode()),
    st.binary(max_size=20),
    mutated(SMALL_ZIP),
    mutated(jupyter_notebook("class Agent: pass", "%ls").encode()),
)


@settings(max_examples=150)
@given(st.dictionaries(PATHS, CONTENTS, max_size=4))
def test_any_upload_gives_an_agent_or_a_finding(files):
    submission = submission_from_files("student", files)
    "".join([*submission.files, *submission.notes]).encode()  # fails on a lone surrogate
    assert submission.digest
    if submission.problem:
        assert submission.problem.model_dump_json()
    else:
        compile(submission.files[submission.entry], submission.entry, "exec")
        Loading(submission.files, submission.entry, submission.notebooks)
