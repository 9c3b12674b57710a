"""What an instructor's test can do with the student's code."""

import pytest

from tests.suites.homework import graded, homework, messages
from tests.support.grading import codes, graded_files, scores, shown_line
from tests.support.sandboxes import SANDBOXES, needs_native

pytestmark = needs_native

CODE = """
    from collections import defaultdict, namedtuple, deque
    RATE, CALLS = 0.5, []
    Step = namedtuple("Step", "state reward")
    def echo(*values, **named): return values, named
    def update(table, state, value): table[state] += RATE * value
    def grow(rows): rows[0].append(1); rows.append([2])
    def draw(rng): return rng.random()
    def new_table(): return defaultdict(lambda: np.zeros(2))
    def read(table, state): return table[state][0]
    def step(): return Step(3, 1.5)
    def count(): CALLS.append(0); return len(CALLS)
    def squares(n): return (i * i for i in range(n))
    class Own(KeyError): pass
    def refuse(): raise Own("no such state")
    class Memory:
        def __init__(self): self.items, self.size = deque([1, 2]), 2
        def __getitem__(self, index): return list(self.items)[index]
        def doubled(self): return 2 * self.size
    def size_of(memory): return memory.size
    def lake():
        import gymnasium
        return gymnasium.make("FrozenLake-v1", map_name="8x8")
"""
TESTS = """
    from collections import defaultdict

    @pytest.mark.parametrize("value", [
        None, True, 2**80, -0.5, float("inf"), "é\\n", b"\\0", 1j, (1, [2]), {(0, 1): {2}},
        frozenset("a"), np.float32(0.5), np.int64(3),
    ])
    def test_values(student, value):
        (echoed,), named = student.echo(value, again=value)
        assert (echoed, type(echoed), named) == (value, type(value), {"again": value})

    def test_arrays_are_copied_back(student):
        table = np.zeros((3, 2)).T
        student.update(table, (1, 2), value=4)
        assert table.tolist() == [[0, 0, 0], [0, 0, 2]]

    def test_nested_changes_are_made_in_place(student):
        first = []
        rows = [first]
        student.grow(rows)
        assert (first, rows) == ([1], [[1], [2]])

    def test_a_generator_goes_on(student):
        rng = np.random.default_rng(1)
        drawn = [student.draw(rng), rng.random()]
        assert drawn == np.random.default_rng(1).random(2).tolist()

    def test_default_dicts(student):
        own = defaultdict(lambda: np.ones(2))
        student.update(own, "a", 2)
        assert own["a"].tolist() == [2, 2]
        theirs = student.new_table()
        theirs["b"][0] = 7
        assert (student.read(theirs, "b"), student.read(theirs, "c")) == (7, 0)
        assert list(theirs) == ["b", "c"]

    def test_deep_copies(student):
        from copy import deepcopy
        memory, table = student.Memory(), student.new_table()
        earlier, earlier_table = deepcopy((memory, table))
        memory.size, table["a"][0] = 9, 1
        assert (earlier.size, earlier_table["a"][0]) == (2, 0)

    def test_named_tuples(student):
        assert (student.step(), student.step().reward) == ((3, 1.5), 1.5)

    @pytest.mark.parametrize("_", range(2))
    def test_each_load_is_fresh(student, load, _):
        assert (student.count(), load("lab").count()) == (1, 2)

    def test_handles(student, monkeypatch):
        memory = student.Memory()
        memory.size = 5
        assert (memory.doubled(), student.size_of(memory), memory[-1:]) == (10, 5, [2])
        assert (list(memory.items), len(memory.items), 2 in memory.items) == ([1, 2], 2, True)
        assert list(student.squares(3)) == [0, 1, 4]
        assert not hasattr(memory, "colour")
        monkeypatch.setattr(student, "RATE", 1)
        table = [0]
        student.update(table, 0, 3)
        assert table == [3]

    def test_errors(student):
        with pytest.raises(KeyError, match="no such state"):
            student.refuse()

    def test_gymnasium_is_its_own(student):
        assert student.lake().observation_space.n == 64

    @pytest.mark.skip
    def test_skipped(student):
        assert False
"""


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_values_handles_and_errors_cross_the_wall(tmp_path, sandbox):
    report = graded(tmp_path, TESTS, CODE, sandbox)
    assert messages(report) == [None]
    assert (report.score, report.max_score, report.task1) == (12, 12, None)


def test_conftest_helpers_data_support_and_the_reference_work(tmp_path):
    files = {
        "tests/conftest.py": "@pytest.fixture\ndef world(load): return load('worlds').World(3)",
        "tests/answers.py": "SIZE = 3",
        "tests/size.txt": "3",
        "tests/test_size.py": """
            from pathlib import Path
            import reference.mdp
            from answers import SIZE
            def test_size(student, world):
                print("noise")
                assert student.size(world) == int(Path(__file__).with_name("size.txt").read_text())
        """,
        "tests/hidden/test_size.py": """
            from answers import SIZE
            def test_size(load, world): assert load("extra").twice(world) == 2 * SIZE
        """,
        "support/worlds.py": "class World:\n    def __init__(self, n): self.n = n",
    }
    assignment = homework(tmp_path, files, submit='["lab.py", "extra.py"]')
    work = {"lab.py": "def size(w): return w.n", "extra.py": "def twice(w): return 2 * w.n"}
    assert scores(graded_files(work, assignment)) == {"size": 12}
    # The second grading must not see the first one's modules.
    files["tests/answers.py"] = "SIZE = 4"
    assert scores(graded_files(work, homework(tmp_path, files, '["lab.py", "extra.py"]'))) == {
        "size": 6
    }


def test_a_failure_shows_the_docstring_the_call_and_the_comparison(tmp_path):
    tests = """
        @pytest.mark.parametrize("episode", [0, 10, 5000])
        def test_decay(student, episode):
            '''Epsilon falls by 0.1% an episode.'''
            assert student.epsilon_at(episode) == pytest.approx(0.999**episode)
    """
    report = graded(tmp_path, tests, "def epsilon_at(episode):\n    return 0.5**episode")
    (finding,) = report.findings
    assert (report.score, finding.code, finding.check) == (4, "test-failed", "it")
    lines = finding.message.split("\n")
    assert lines[:2] == [
        "Epsilon falls by 0.1% an episode.",
        "The last call was student.epsilon_at(10)",
    ]
    assert lines[2].startswith("assert 0.0009765625 == 0.990")
    assert lines[-1] == "This fails 2 public tests."
    assert shown_line(report, finding) == "def epsilon_at(episode):"


def test_a_failed_call_shows_the_array_that_it_was_given(tmp_path):
    tests = "import numpy\ndef test_a(student): assert student.f(numpy.eye(2, dtype=int))"
    (finding,) = graded(tmp_path, tests, "def f(table):\n    return table.sum() > 5").findings
    assert "The last call was student.f([[1, 0], [0, 1]])" in finding.message


def test_an_exception_is_reported_once_with_its_line(tmp_path):
    tests = "def test_a(student): student.f([])\ndef test_b(student): student.f([1])"
    report = graded(tmp_path, tests, "def f(row):\n    return row[5]")
    assert codes(report) == ["test-failed"]
    assert "IndexError: list index out of range" in report.findings[0].message
    assert shown_line(report, report.findings[0]) == "return row[5]"


def test_rng_follows_the_secret_and_the_tests_name(tmp_path):
    tests = "".join(
        f"def test_{name}(student, rng): assert student.f() == rng.random()\n" for name in "ab"
    )
    first, again = (messages(graded(tmp_path, tests, "def f(): return 2")) for _ in range(2))
    assert first == again
    assert first[1].split("\n")[-1] != first[2].split("\n")[-1]


@pytest.mark.parametrize(
    ("tests", "reason"),
    [
        ("import no_such_module\ndef test_a(student): pass", "No module named 'no_such_module'"),
        ("def test_a(studnet): pass", "there is no fixture 'studnet'"),
        ("def test_a(student): assert student.f() == expectd", "NameError"),
        ("def test_a(student): student.f(lambda: 1)", "Define it in support/"),
        ("def test_a(): 1 / 0", "ZeroDivisionError"),
        ("def helper(): pass", "could not be run"),
        ("def test_a(student): pytest.skip()", "has no test that runs"),
    ],
)
def test_a_broken_test_is_the_graders_error(tmp_path, tests, reason):
    report = graded(tmp_path, tests, "def f(*_): return 1")
    assert (report.status, report.score) == ("grader-error", None)
    assert reason in report.error


def test_a_test_that_loops_outside_the_sandbox_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.grading.suites.runner.MOST_OWN_SECONDS", 0.3)
    tests = """
        def test_route(student):
            policy, state = student.POLICY, 0
            while state != 2:
                state = policy[state]
    """
    report = graded(tmp_path, tests, "POLICY = [1, 0]")
    assert (report.score, "Give its loops a limit" in report.error) == (None, True)


def test_a_broken_conftest_is_the_graders_error(tmp_path):
    files = {"tests/conftest.py": "1 / 0", "tests/test_a.py": "def test_a(student): pass"}
    report = graded_files({"lab.py": "x = 1"}, homework(tmp_path, files))
    assert "conftest.py could not be run: ZeroDivisionError" in report.error


def test_a_broken_module_of_support_is_the_graders_error(tmp_path):
    files = {
        "support/world.py": "import absent",
        "tests/test_a.py": "def test(load): load('world')",
    }
    report = graded_files({"lab.py": "x = 1"}, homework(tmp_path, files))
    assert "world in support/ does not load: ModuleNotFoundError" in report.error


@pytest.mark.parametrize("use", ["from util import rare", "import util\nrare = util.rare"])
def test_a_name_that_support_lacks_holds_the_mark(tmp_path, use):
    files = {"support/util.py": "", "tests/test_a.py": "def test(student): student.f()"}
    report = graded_files({"lab.py": f"{use}\ndef f(): rare()"}, homework(tmp_path, files))
    assert "support/ lack" in report.review_reasons[0]
    assert "'util'" in report.findings[0].message


def test_pytests_own_variables_change_no_mark(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k test_a")
    tests = "def test_a(student): assert student.x\ndef test_b(student): assert not student.x"
    assert graded(tmp_path, tests, "x = 1").score == 6
