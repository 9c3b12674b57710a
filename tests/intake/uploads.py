"""Builders of uploads and of their loaders, and the messy forms of one good submission."""

from textwrap import dedent

from grader.guest.loading.loader import Loader, LoadOptions
from grader.guest.loading.statements import Source
from grader.intake.read import submission_from_files
from tests.support.files import ALICE, encoded, jupyter_notebook, zipped

HEAD, CLASS = ALICE.split("class Agent:")
CLASS = f"class Agent:{CLASS}"
OTHER = ALICE.replace("0.015", "0.001")


def read(files):
    return submission_from_files("student", encoded(files))


CLUTTER = {
    "report.pdf": b"%PDF-1.7 \xff",
    "__MACOSX/._agent.py": b"\0\5\x16\7",
    ".git/agent.py": OTHER,
    ".ipynb_checkpoints/agent.py": OTHER,
    "env/pyvenv.cfg": "",
    "env/bin/agent.py": OTHER,
    "env/lib/python3.11/site-packages/rl/agent.py": OTHER,
    "plots.py": "from agent import Agent\nimport matplotlib",
    "random.txt": "",
}

# These reach the sandbox as the very same source.
SAME_SOURCE = {
    **{
        name: {name: ALICE}
        for name in (
            "Agent.py", "agent (1).py", "agent-2.py", "agent.py.py", "agent.py.txt", "AGENT.PY",
            "agent - Copy (2).py", "hw3/final/agent.py",
        )
    },
    "bom and crlf": {"agent.py": "\ufeff" + ALICE.replace("\n", "\r\n")},
    "clutter": {"agent.py": ALICE, **CLUTTER},
    "zip": {"alice.zip": zipped({"alice/agent.py": ALICE, **CLUTTER})},
    "zip from Windows": {"alice.ZIP": zipped({"alice\\agent.py": ALICE})},
    "zip in a zip": {"a.zip": zipped({"report.pdf": "", "code.zip": zipped({"agent.py": ALICE})})},
    "beside a backup zip": {"agent.py": ALICE, "old.zip": zipped({"agent.py": OTHER})},
    "beside a damaged zip": {"agent.py": ALICE, "data.zip": "PK"},
    "beside a draft": {"agent.py": ALICE, "draft.py": OTHER, "work.ipynb": jupyter_notebook(OTHER)},
    "twice": {"agent.py": ALICE, "agent (1).py": ALICE + "\n# again\n"},
    "inside an environment": {"env/pyvenv.cfg": "", "env/agent.py": ALICE},
    "written by a notebook": {"hw.ipynb": jupyter_notebook("%%writefile agent.py\n" + ALICE)},
}  # fmt: skip

SCRIPT = """
import sys
import matplotlib.pyplot as plt
from scipy.io import loadmat
reward = loadmat("task1.mat")["reward"]
trials = int(input("How many trials? "))
for GAMMA in (0.5, 0.9):
    for epsilon in (0.1, 0.5):
        alpha = 0.5
        agent = Agent(100, 4, GAMMA, np.random.default_rng())
        while True:
            agent.update(0, agent.act(0, [1, 2], epsilon), 1.0, 0, [1, 2], alpha)
plt.show()
sys.exit(0)
"""

OTHER_SOURCE = {
    "script": {"q_learning.py": ALICE + SCRIPT},
    "notebook": {
        "Untitled3.ipynb": jupyter_notebook(
            "!pip install numpy\n%matplotlib inline", HEAD, "%%time\n" + CLASS, "not Python", SCRIPT
        )
    },
    "helpers": {
        "agent.py": "from learner import Agent\nfrom random import GAMMA, alpha, epsilon\n",
        "learner.py": "import numpy as np\n" + CLASS + "\ninput()\n",
        "random.py": HEAD + "\nwhile True:\n    print(np.random.rand())\n",
    },
}


AGENT = """
class Agent:
    def __init__(self, *arguments):
        pass
    def act(self, state=0, actions=(), epsilon=0):
        return X
"""


def loader_of(code, before=AGENT, **helpers):
    """Of an agent.py that is `before`, then `code`. In a helper's name, `__` stands for `/`."""
    files = {f"{name.replace('__', '/')}.py": dedent(text) for name, text in helpers.items()}
    return Loading({"agent.py": before + dedent(code), **files}, "agent.py")


class Loading(Loader):
    """A loader for use outside a sandbox."""

    def __init__(self, files, entry, notebooks=None):
        broken = {key: each.broken_cells for key, each in (notebooks or {}).items()}
        super().__init__(Source(files, broken, bool), LoadOptions([entry], ["Agent"]), bool)

    def load(self):
        return self.graded_module(self.fresh_modules())
