"""Files that are easily given a wrong mark, through `qgrade run`."""

import json
import sys

import pytest

from tests.support.command import qgrade_in_process
from tests.support.files import ALICE, ROOT, jupyter_notebook
from tests.support.grading import alice_with, graded, probed
from tests.support.sandboxes import needs_native

pytestmark = [needs_native, pytest.mark.usefixtures("assignment")]

CASES = ROOT / "tests" / "cases"
older_than_312 = pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python runs it")


def run(path, folder):
    options = ("--json", "--quick", "--sandbox", "native")
    return json.loads(qgrade_in_process("run", path, *options, cwd=folder).stdout)


def run_source(content, folder, name="agent.py"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return run(name, folder)


def test_a_terminal_states_starting_values_are_no_next_state_value(tmp_path):
    report = run(CASES / "terminal_bootstrap.py", tmp_path)
    assert [finding["code"] for finding in report["findings"]] == ["terminal-has-future"]
    assert (report["score"], report["needs_review"]) == (95, False)


@pytest.mark.parametrize("start", ["uniform(-0.01, 0.01", "normal(0, 0.01", "uniform(0, 0"])
def test_a_small_start_in_a_terminal_row_stays_correct(start, assignment):
    source = (CASES / "terminal_bootstrap.py").read_text().replace("uniform(-2, 0", start)
    assert probed(source, assignment).passed


# Read as UTF-8, these two keys are the same.
TWO_KEYS = alice_with("GAMMA = 0.9", "GAMMA = {'甲': 0.9, '丁': 0.1}['甲']").encode("gbk")


def test_a_declared_encoding_is_followed(tmp_path):
    assert run(CASES / "declared_gbk.py", tmp_path)["score"] == 100
    assert run_source(b"# coding: gbk\n" + TWO_KEYS, tmp_path)["score"] == 100


def test_an_undeclared_encoding_gives_no_wrong_mark(tmp_path):
    report = run_source(TWO_KEYS, tmp_path)
    assert report["score"] < 100
    assert "not in UTF-8" in report["review_reasons"][0]


@pytest.mark.parametrize("encoding", ["no-such-thing", "rot13", "unicode_escape"])
def test_any_declaration_ends_in_a_report(encoding, tmp_path):
    report = run_source(f"# coding: {encoding}\n# \\ud800\nclass Agent: pass\n", tmp_path)
    assert (report["status"], report["score"]) == ("graded", 0)


@older_than_312
def test_a_newer_pythons_f_string_is_held_with_the_version(tmp_path):
    report = run(CASES / "fstring_312.py", tmp_path)
    assert report["needs_review"]
    assert "Python 3.12" in report["review_reasons"][0]


@older_than_312
@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("type Row = list[float]", "3.12"),
        ("def first[T](items): return items[0]", "3.12"),
        ("title = f'{'\\n'.join('ab')}'", "3.12"),
        ("title = t'{1}'", "3.14"),
        ("title = 'a' +", None),
        ("print(f'{1}'", None),
        ("def first(items) return items[0]", None),
        ("print 'hello'", "2"),
    ],
)
def test_another_pythons_syntax_is_held_and_a_plain_typo_is_not(line, version, tmp_path):
    report = run_source(f"{ALICE}\n{line}\n", tmp_path)
    named = [reason for reason in report["review_reasons"] if f"Python {version}" in reason]
    assert report["score"] == 0
    assert report["needs_review"] == bool(named) == bool(version)


@older_than_312
def test_a_notebook_is_held_only_if_its_newer_cell_was_needed(tmp_path):
    cell = 'DECAY = 0.015\nprint(f"{ {"a": 1}["a"] }")'
    needed = run_source(jupyter_notebook(cell, alice_with("0.015", "DECAY")), tmp_path, "a.ipynb")
    spare = run_source(jupyter_notebook(cell, ALICE), tmp_path, "b.ipynb")
    assert [(each["score"], each["needs_review"]) for each in (needed, spare)] == [
        (70, True),
        (100, False),
    ]


@older_than_312
def test_a_newer_pythons_library_is_held_with_the_version(assignment):
    source = alice_with("import numpy", "from typing import override\nimport numpy")
    report = graded(source.replace("    def act", "    @override\n    def act"), assignment)
    assert "typing.override exists from Python 3.12" in report.review_reasons[0]
