"""The rules' fingerprint follows all the code that decides marks, and nothing else."""

import ast
import json
import shutil
import subprocess
import sys

import pytest

from grader.grading.fingerprint import rule_files, without_prose
from tests.support.files import ROOT


def code_of(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    return "".join(ast.unparse(tree).split())


def test_only_prose_is_left_out():
    for path in rule_files():
        source = path.read_text()
        # A body that was only a docstring needs one again, to parse.
        lines = without_prose(source).split("\n")
        indents = [len(line) - len(line.lstrip()) for line in lines] + [0]
        stripped = "\n".join(
            f'{line} "Empty."' if is_heading and indents[n + 1] <= indents[n] else line
            for n, line in enumerate(lines)
            for is_heading in [line.lstrip().startswith(("class ", "def ")) and line.endswith(":")]
        )
        assert code_of(stripped) == code_of(source), path
        assert ast.get_docstring(ast.parse(stripped)) is None, path


@pytest.mark.parametrize(
    ("file", "addition", "regrades"),
    [
        ("grader/guest/compiler/errors.py", "LIMIT = 1", True),
        ("grader/guest/loading/plan.py", "LIMIT = 1", True),
        ("grader/checks/rules.py", "\n# A remark.", False),
        ("grader/report/wording.py", "LIMIT = 1", False),
    ],
)
def test_a_change_of_code_regrades_and_a_comment_does_not(file, addition, regrades, tmp_path):
    for package in ("grader", "reference"):
        shutil.copytree(ROOT / package, tmp_path / package)
    (tmp_path / "empty").mkdir()

    def rules():
        command = [sys.executable, "-m", "grader"]
        output = subprocess.check_output([*command, "run", "empty", "--json"], cwd=tmp_path)
        return json.loads(output)["fingerprint"]["rules"]

    before = rules()
    with (tmp_path / file).open("a") as source:
        source.write(f"{addition}\n")
    assert (rules() != before) == regrades
