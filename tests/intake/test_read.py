import json
import subprocess
import sys

import pytest

from grader.errors import UserError
from grader.intake.archive import MB
from grader.intake.read import read_submission
from tests.intake.uploads import CLASS, HEAD, OTHER_SOURCE, SAME_SOURCE, Loading, read
from tests.support.files import ALICE, jupyter_notebook, unpacked, zipped


def loaded(submission):
    assert submission.problem is None
    return Loading(submission.files, submission.entry, submission.notebooks).load()


def test_a_clean_folder_needs_no_notes_and_no_heavy_import(tmp_path):
    script = (
        "import sys, pathlib; from grader.intake.read import read_submission\n"
        "found = read_submission(pathlib.Path(sys.argv[1]))\n"
        "print(found.entry, found.notes, {'nbformat', 'numpy'} & set(sys.modules))"
    )
    folder = unpacked({"agent.py": ALICE}, tmp_path)
    assert subprocess.check_output([sys.executable, "-c", script, folder]) == b"agent.py () set()\n"


@pytest.mark.parametrize("form", SAME_SOURCE)
def test_messy_forms_give_the_clean_submission(form, tmp_path):
    clean = read({"agent.py": ALICE})
    assert clean.files == {"agent.py": ALICE}
    assert read(SAME_SOURCE[form]).digest == clean.digest
    assert read_submission(unpacked(SAME_SOURCE[form], tmp_path)).digest == clean.digest


@pytest.mark.parametrize("form", OTHER_SOURCE)
def test_other_forms_load(form):
    submission = read(OTHER_SOURCE[form])
    module = loaded(submission)
    assert module.Agent(2, 2, module.GAMMA, None).gamma == 0.9
    assert module.alpha(0) == module.epsilon(0) == 1
    assert submission.notes


def test_notes_say_what_was_done():
    assert read({"a.zip": zipped({"hw/Agent.py": ALICE})}).notes == (
        "Unpacked a.zip.",
        "Took a.zip/hw/Agent.py as the agent's file.",
    )


@pytest.mark.parametrize(
    ("path", "name"),
    [("bob", "bob"), ("bob/agent.py", "bob"), ("bob/eve.py", "eve"), ("bob/kim.zip", "kim")],
)
def test_default_names(tmp_path, path, name):
    unpacked(
        {"agent.py": ALICE, "eve.py": ALICE, "kim.zip": zipped({"a.py": ALICE})}, tmp_path / "bob"
    )
    found = read_submission(tmp_path / path)
    assert (found.name, found.files[found.entry]) == (name, ALICE)
    assert read_submission(tmp_path / path, "given").name == "given"


def test_a_missing_path_is_the_users_error(tmp_path):
    with pytest.raises(UserError, match="no file or folder"):
        read_submission(tmp_path / "absent")


@pytest.mark.parametrize(
    ("files", "keys"),
    [
        ({"agent.py": "from core import *", "core.py": ALICE, "unused.py": ""}, ["core.py"]),
        ({"agent.py": "from utils import Agent", "utils (1).py": ALICE}, ["utils.py"]),
        ({"agent.py": "from Core import Agent", "lib/core.py": ALICE}, ["lib/core.py"]),
        ({"agent.py": "from .core import Agent", "core.py": ALICE}, ["core.py"]),
        ({"w/src/agent.py": "from src.core import Agent", "w/src/core.py": ALICE}, ["src/core.py"]),
        ({"src/agent.py": "from ..core import Agent", "core.py": ALICE}, ["core.py"]),
        (
            {
                "agent.py": "from p import Agent",
                "p/__init__.py": "from .m import *",
                "p/m.py": ALICE,
            },
            ["p/__init__.py", "p/m.py"],
        ),
        ({"hw.py": "import base\nclass Agent(base.Agent): pass", "base.py": ALICE}, ["base.py"]),
        ({"agent.py": f"import plots\n{ALICE}", "plots.py": "print 'hi'"}, ["plots.py"]),
        ({"agent.py": "", "solution.py": ALICE}, []),
        ({"agent.py": f"!pip install numpy\n{ALICE}"}, []),
        ({"agent.py": f"# caf\xe9\n{ALICE}".encode("latin-1")}, []),
        ({"q.py": ALICE, "table.py": "0" * MB, "bad.ipynb": "{"}, []),
    ],
)
def test_only_reachable_helpers_are_taken(files, keys):
    submission = read(files)
    assert sorted(set(submission.files) - {submission.entry}) == keys
    assert loaded(submission).Agent(2, 3, 0.9, None).q.shape == (2, 3)


def test_notebook_cells():
    cells = [
        "%%bash\nls -l",
        "class Agent:\n  an earlier try",
        "files = !ls\nnp.zeros?\nif True:\n    %pwd\n%time X = (7\n    % 4)",
        'TEXT = """\n!kept\n"""',
        "from __future__ import annotations\n" + ALICE,
    ]
    submission = read({"agent.ipynb": jupyter_notebook(*cells)})
    assert "X = (7\n    % 4)" in submission.files["agent.py"]
    assert loaded(submission).TEXT == "\n!kept\n"
    assert submission.notes[-1].endswith("that are not Python: 2.")


def test_a_magic_with_a_space_does_not_cost_the_rest_of_its_cell():
    cell = "% matplotlib inline\nX = (7\n    % len('four'))"
    module = loaded(read({"agent.ipynb": jupyter_notebook(cell, f"{ALICE}\nGAMMA = X / 4")}))
    assert module.GAMMA == 0.75


def test_a_notebook_of_version_3():
    cell = {"cell_type": "code", "input": ALICE.splitlines(True), "language": "python"}
    old = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": [cell]}]}
    assert read({"agent.ipynb": json.dumps(old)}).files == {"agent.py": ALICE}


@pytest.mark.parametrize(
    ("files", "key", "text"),
    [
        ({"agent.py": ALICE + "x = = 1\n"}, "agent.py", "x = = 1"),
        ({"agent.py": ALICE + "return 1\n"}, "agent.py", "return 1"),
        ({"q.py": ALICE + "x = = 1\n", "report.py": ""}, "q.py", "x = = 1"),
        ({"agent.py": "from q import Agent", "q.py": ALICE + "x = = 1\n"}, "q.py", "x = = 1"),
    ],
)
def test_syntax_errors_have_a_line(files, key, text):
    submission = read(files)
    problem = submission.problem
    assert (problem.code, problem.check, problem.file) == ("syntax-error", "any", key)
    assert submission.files[key].splitlines()[problem.line - 1] == text


def test_a_syntax_error_in_a_notebook_has_its_cell_and_line():
    cells = "%%time\n\n" + HEAD, "", "\n" + CLASS + "x = = 1\n"
    submission = read({"hw.ipynb": jupyter_notebook(*cells)})
    with pytest.raises(SyntaxError) as caught:
        loaded(submission)
    line = cells[2].split("\n").index("x = = 1") + 1
    assert submission.locate("hw.py", caught.value.lineno) == ("hw.ipynb", 3, line)
    assert submission.locate("hw.py", 1) == ("hw.ipynb", 1, 3)


def test_python_2_in_a_block_that_never_runs_is_left_out():
    main = "if __name__ == '__main__':\n    print 'Answers:'\n\n    print GAMMA\n"
    assert read({"agent.py": ALICE + main}).files == {"agent.py": ALICE}
    assert "Python 2" in read({"agent.py": f"print 'hello'\n{ALICE}{main}"}).hold_reasons[0]
