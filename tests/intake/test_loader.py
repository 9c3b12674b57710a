"""Each case is a submission's top-level code, and what its agent must then see."""

import inspect
import linecache
import random
import sys
import traceback

import numpy as np
import pytest

from grader.guest.loading import loader
from grader.guest.wire.message import Misuse
from tests.intake.uploads import loader_of


def seen(code, **helpers):
    """What the agent sees as X, on a first load and a later one alike."""
    loading = loader_of(code, **helpers)
    first, later = (loading.load().Agent().act() for _ in range(2))
    assert first == later
    return first


NEEDED = {
    "chain": "a = 1\nb = a + 1\na = 5\nX = b + a",
    "loop": "import pylab\nt = [0] * 8\nfor i in range(8):\n t[i] = i\n pylab.plot(t)\nX = t[7]",
    "while": "X = 0\nwhile True:\n X += 1\n print(X)\n if X == 7:\n  break",
    "continue": "X = 0\nfor i in range(9):\n if i < 2:\n  continue\n X += 1",
    "loop carried": "a = b = 0\nfor i in range(8):\n a = b\n b = i + 1\nX = a",
    "for else": "X = 7\nfor i in range(3):\n if i:\n  break\nelse:\n X = 0",
    "alias": "t = [[]]\nfor row in t:\n row.append(7)\nX = t[0][0]",
    "view": "import numpy as np\nt = np.zeros((2, 2))\nr = t[1]\nr += 7\nX = t[1, 1]",
    "container": "a = []\nb = {'a': a}\na.append(7)\nX = b['a'][0]",
    "argument": "def f(u, v):\n v[0] = u\ndef g(w):\n f(7, v=w)\nt = [0]\ng(t)\nX = t[0]",
    "global": "def setup():\n global X\n X = 7\nX = 0\nsetup()",
    "getter": "t = [0]\ndef get():\n return t\nget()[0] = 7\nX = t[0]",
    "comprehension": "t = []\n[t.append(i) for i in range(7)]\nX = len(t)",
    "numpy in place": "import numpy as np\nt = np.eye(2)\nnp.fill_diagonal(t, 7)\nX = t[0, 0]",
    "method": "class C:\n def put_in(self, v):\n  self.v = v\nc = C()\nc.put_in(7)\nX = c.v",
    "wrapper": "class C:\n def __init__(s, t):\n  s.t = t\n"
    "t = []\nc = C(t)\nt.append(7)\nX = c.t[0]",
    "class attribute": "t = []\nclass Agent:\n u = t\n act = lambda s: s.u[0]\nt.append(7)",
    "other field": "class C:\n x = 7\n data = None\nC.data = open('absent')\nX = C.x",
    "renamed method": "k = abs(7)\nclass Agent:\n def pick(s):\n  return k\n act = pick",
    "shared number": "X = abs(7)\nr = [X]\nr.append(open('absent'))",
    "other key": "c = {'x': 7}\nc['data'] = open('absent')\nX = c['x']",
    "patch": "Y = abs(7)\ndef act(self):\n return Y\nAgent.act = act",
    "setattr": "Y = abs(7)\nfor n in ['act']:\n setattr(Agent, n, lambda self: Y)",
    "patching decorator": "def add(c):\n def d(f):\n  setattr(c, f.__name__, f)\n return d\n"
    "Y = abs(7)\n@add(Agent)\ndef act(self):\n return Y",
    "registry": "r = {}\ndef reg(f):\n r[f.__name__] = f\n@reg\ndef f():\n return 7\nX = r['f']()",
    "subclass": "class Agent(Agent):\n def act(self):\n  return super().act() + 1\nX = abs(6)",
    "fallback": "try:\n import absent\n X = 0\nexcept ImportError:\n X = 7",
    "guarded": "X = 7\ntry:\n open('absent.npy')\n X = 0\nexcept OSError:\n print('none')",
    "with": "import io\nwith io.StringIO('7') as f:\n X = int(f.read())",
    "match": "match [7]:\n case [X]:\n  pass",
    "eval": "from math import e\nc = abs(7)\nS = 'c'\nX = eval(S)",
    "globals": "k = abs(7)\ndef f_1():\n return k\nX = globals()['f_' + '1']()",
    "getattr": "k = abs(7)\nclass C:\n def f1(s):\n  return k\nX = getattr(C(), 'f' + '1')()",
    "library patch": "import math\nmath.seven = 7\nX = math.seven",
    "lambda": "k = abs(7)\nX = max(map(lambda v: v * k, [1]))",
    "class body": "k = abs(7)\nclass C:\n a = k\n b = [a for a in [a]]\nX = C.b[0]",
    "main guard": "if __name__ == '__main__':\n X = 0\nelse:\n X = 7",
}


@pytest.mark.parametrize("case", NEEDED)
def test_what_the_agent_depends_on_runs(case):
    assert seen(NEEDED[case]) == 7


def test_library_settings_run():
    with np.errstate():
        loader_of("import numpy as np\nnp.seterr(divide='raise')").load()
        assert np.geterr()["divide"] == "raise"


UNRELATED = {
    "endless": "while True:\n trap()",
    "main": "import random\ndef main():\n random.seed(0)\n for i in [1]:\n  trap()\nmain()",
    "restart": "import os\nos.kill(os.getpid(), trap())",
    "raise": "raise SystemExit(trap())",
    "same name as a parameter": "for state in trap():\n actions = trap()",
    "other class": "r = trap()\nclass Env:\n def act(s):\n  return r",
    "training": "a = Agent()\nfor i in range(10**9):\n a.act(0, [], 0)\n trap()",
    "training function": "def run(kind):\n global X\n X = 0\n kind()\n trap()\nrun(Agent)",
    "training rebinds": "for X in range(3):\n Agent().act()\n trap()",
}


@pytest.mark.parametrize("case", UNRELATED)
def test_unrelated_code_and_training_do_not_run(case, monkeypatch):
    monkeypatch.setattr("builtins.trap", pytest.fail, raising=False)
    assert seen(f"X = 7\n{UNRELATED[case]}") == 7
    assert seen("from helper import X", helper=f"X = 7\n{UNRELATED['endless']}") == 7


HARMLESS = {
    "exit": "import sys\nsys.exit(X)",
    "plot": "import matplotlib.pyplot as plt\nf, (a, b) = plt.subplots(1, 2)\na.plot(X)",
    "progress": "from tqdm.auto import tqdm\nfor i in (bar := tqdm([X])):\n bar.set_postfix(i=i)",
    "absent library": "import absent\nabsent.show(X)",
    "unused method": "h = fails()\nclass Agent(Agent):\n def plot(s, ax: plt.Axes):\n  return h",
    "unused patch": "Agent.plot = fails()",
    "overwritten": "X = fails()\nX = 7",
    "endless": "x = X\nwhile True:\n x += 1",
    "rebinds, then fails": "for i in range(3):\n X = i\n input()",
    "pauses": "import time\nfor i in range(X):\n time.sleep(1000)",
    "debugger": "breakpoint()\nimport pdb\npdb.set_trace(X)",
    "debugger in an expression": "X = X > 0 and (breakpoint() or X)",
}


@pytest.mark.parametrize("case", HARMLESS)
def test_script_code_that_shares_a_name_does_no_harm(case, monkeypatch):
    monkeypatch.setattr(loader, "MOST_SECONDS", 0.05)
    assert seen(f"X = 7\n{HARMLESS[case]}") == 7


def test_a_slow_script_runs_once(monkeypatch):
    calls = []
    monkeypatch.setattr(loader, "CHEAP_SECONDS", -1)
    monkeypatch.setattr("builtins.show", calls.append, raising=False)
    assert seen("X = 7\nshow(X)") == 7
    assert calls == [7]
    assert seen("t = []\ndef fill():\n t.append(7)\nfill()\nX = t[0]") == 7


def test_notes_give_the_skipped_lines():
    loading = loader_of("X = 1\nAgent()\nfor i in range(9):\n print(i)\nGAMMA = 0.9\ninput()")
    loading.load()
    assert loading.notes == ["Skipped code that the agent does not need: agent.py, lines 8-10, 12."]


def test_a_scripts_own_failed_training_gets_no_note():
    loading = loader_of("X = 7\nX = Agent().act() / 0")
    assert (loading.load().Agent().act(), loading.notes) == (7, [])


@pytest.mark.parametrize(
    "script",
    [
        "for epsilon in (0.1, 0.2):\n alpha = 0.5\n for GAMMA in (0.5, 0.6):\n  Agent()",
        "for alpha in (abs, round):\n for GAMMA in (0.5, 0.6):\n  print(alpha, GAMMA)",
        "alpha, epsilon = 0.5, alpha(1)",
        "alpha = float(input())\nGAMMA = float(input())",
        "def main():\n global GAMMA\n for GAMMA in (0.5, 0.6):\n  Agent()\nmain()",
        "Agent = Agent()",
    ],
)
def test_a_script_that_reuses_the_names_leaves_the_choices(script):
    choices = "GAMMA = 0.9\ndef alpha(k):\n return 1 / k\nepsilon = (lambda: lambda k: 2 / k)()\n"
    module = loader_of(choices + script).load()
    assert (module.GAMMA, module.alpha(4), module.epsilon(4)) == (0.9, 0.25, 0.5)
    assert inspect.isclass(module.Agent)


def test_the_last_definition_counts():
    module = loader_of("GAMMA = 0.5\nalpha = abs\nGAMMA = 0.9\ndef alpha(k):\n return 3").load()
    assert (module.GAMMA, module.alpha(1)) == (0.9, 3)


@pytest.mark.parametrize(
    ("code", "kind", "line"),
    [
        ("t = open('absent.npy')\nX = t", FileNotFoundError, 7),
        ("import absent\nX = absent.x", ModuleNotFoundError, 7),
        ("from absent import *", ModuleNotFoundError, 7),
        ("X = [1, 1]\nfor i in (1, 0):\n X[i] = 1 / i", ZeroDivisionError, 9),
        ("X = {}['a']", LookupError, 7),
        ("X = input()", EOFError, 7),
        ("try:\n X = open('absent')\nexcept OSError:\n exit()", FileNotFoundError, 8),
    ],
)
def test_a_needed_line_that_fails_raises_its_own_exception(code, kind, line):
    loading = loader_of(code)
    for _ in range(2):
        with pytest.raises(kind) as caught:
            loading.load().Agent().act()
        assert [f for f in traceback.extract_tb(caught.tb) if f.filename == "agent.py"][-1][
            1
        ] == line


def test_a_failure_on_a_branch_never_taken_is_harmless():
    code = "import absent\nX = 7\nclass Agent:\n def act(self):\n  return X or absent.plot()"
    assert seen(code) == 7


def test_agent_loads_though_its_settings_fail():
    module = loader_of(
        "X = 7\nGAMMA = float(open('absent').read())\nalpha = lambda k: GAMMA"
    ).load()
    assert module.Agent().act() == 7
    for use in (lambda: module.GAMMA, lambda: module.alpha(1)):
        with pytest.raises(FileNotFoundError):
            use()


def test_an_endless_search_for_gamma_is_cut_off(monkeypatch):
    monkeypatch.setattr(loader, "MOST_SECONDS", 0.05)
    loading = loader_of(
        "X = 7\nbest = 0\nfor i in range(10**9):\n best += Agent().act()\nGAMMA = best"
    )
    for module in (loading.load(), loading.load()):
        assert module.Agent().act() == 7
        with pytest.raises(TimeoutError):
            _ = module.GAMMA


def test_a_slow_search_for_gamma_runs_once(monkeypatch):
    calls = []
    monkeypatch.setattr(loader, "CHEAP_SECONDS", -1)
    monkeypatch.setattr("builtins.score", lambda g: calls.append(g) or g, raising=False)
    loading = loader_of("r = {}\nfor g in (0.5, 0.9):\n r[g] = score(g), Agent()\nGAMMA = max(r)")
    assert [loading.load().GAMMA for _ in range(3)] == [0.9] * 3
    assert calls == [0.5, 0.9]


def test_no_agent():
    with pytest.raises(Misuse) as caught:
        loader_of("if __name__ == '__main__':\n class Agent: pass", before="").load()
    assert caught.value.code == "missing-agent"


@pytest.mark.parametrize(
    ("code", "helpers"),
    [
        ("import h\nX = h.f()", {"h": "k = abs(7)\ndef f():\n return k\nexit()"}),
        ("from h import *", {"h": "from g import *", "g": "X = abs(7)\ninput()"}),
        ("import h\nh.k = 7\nX = h.f()", {"h": "k = 0\ndef f():\n return k"}),
        ("from h import t, f\nt.append(7)\nX = f()", {"h": "t = []\ndef f():\n return t[0]"}),
        ("import h\nX = getattr(h, 'k')", {"h": "k = abs(7)"}),
        ("def f():\n from h import k\n return k\nX = f()", {"h": "k = abs(7)"}),
        ("import h", {"h": "from agent import Agent\nAgent.act = lambda self: 7"}),
        ("import p.h\nX = p.h.k", {"p__h": "from .g import k", "p__g": "k = abs(7)"}),
        ("from p import h\nX = h.k", {"p__h": "from . import g\nk = g.k", "p__g": "k = abs(7)"}),
        ("import plots\nX = 7", {"plots": "print 'python 2'"}),
        ("from random import pick\nX = pick()", {"random": "def pick():\n return 7"}),
        ("import random\nX = random.randint(7, 7)", {"random": "import random\nprint(1 / 0)"}),
        (
            "import random\nX = random.choice([random.pick()]) + int(random.random())",
            {"random": "import random\ndef pick():\n return random.randint(7, 7)"},
        ),
    ],
)
def test_helper_modules(code, helpers):
    assert seen(code, **helpers) == 7
    assert sys.modules["random"] is random


def test_a_stray_random_py_leaves_the_real_module():
    assert seen("import random\nX = random", random="import random\nx = random.random()") is random


def test_a_needed_helper_with_a_syntax_error():
    with pytest.raises(SyntaxError) as caught:
        seen("from h import X", h="X = 7\nX X")
    assert (caught.value.filename, caught.value.lineno) == ("h.py", 2)


def test_each_load_is_fresh():
    loading = loader_of("from h import X", h="X = []")
    first, second = loading.load(), loading.load()
    first.Agent().act().append(1)
    assert second.Agent().act() == []
    assert second.__name__ == "agent" and first.Agent is not second.Agent


def test_dataclasses_future_imports_and_source():
    code = """\
        from __future__ import annotations
        from dataclasses import dataclass
        from typing import ClassVar
        # a form feed: \f
        @dataclass
        class Agent:
            count: ClassVar[int] = 0
            gamma: float
            def act(self):
                return self.gamma
        """
    agent = loader_of(code, before="").load().Agent(0.9)
    code = agent.act.__code__
    assert (agent.act(), code.co_filename, code.co_firstlineno) == (0.9, "agent.py", 9)
    linecache.checkcache()
    assert linecache.getline("agent.py", 9).strip() == "def act(self):"
