"""The README's commands work in the order in which it gives them."""

import io
import re
import shlex
from pathlib import Path

import pytest

from tests.batch.pushing import ANN, grades, name
from tests.lms.classes import agent
from tests.lms.fakes.moodle import FakeMoodle
from tests.service.client import marking
from tests.support.files import ROOT


@pytest.mark.parametrize("lms", [FakeMoodle], indirect=True)
def test_the_commands_work_in_order(me, lms, monkeypatch):
    Path("submissions").symlink_to(ROOT / "submissions")
    lms.hand_in(ANN, {"qlearningAgents.py": agent(1) + b"\nclass QLearningAgent: pass\n"})
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    for line in re.findall(r"(?m)^qgrade (.*)", "".join(blocks)):
        command, *arguments = shlex.split(line.replace("CLASS", lms.address), comments=True)
        if command == "mark":  # it serves until it is stopped
            with marking(Path(*arguments)) as client:
                assert "Ann Vell" in client.get("/uploads/class").text
        else:
            me.qgrade(command, *arguments)
    out_of = float(me.column("max_score")[name(ANN)])
    assert grades(lms) == {ANN: pytest.approx(20 / out_of, abs=0.006)}
