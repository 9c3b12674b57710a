"""Runs pytest in this process, and gives its tests the fixtures `student`, `load` and `rng`."""

import ctypes
import inspect
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from grader.assignment.suites import Suite, is_hidden
from grader.findings import Finding
from grader.grading.suites.connection import Connection, TestEnded
from grader.grading.suites.sandbox import SuiteSandbox
from grader.sandbox.failures import AgentFailure, SandboxError, printable

PACKAGE = "qgrade_tests"
_UNUSED_PLUGINS = (
    "terminal", "debugging", "legacypath", "pastebin", "junitxml", "doctest", "cacheprovider",
    "setuponly", "setupplan", "stepwise", "unraisableexception", "threadexception", "warnings",
    "logging", "faulthandler", "subtests",
)  # fmt: skip
_PYTEST_ENVIRONMENT = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "CI", "BUILD_NUMBER")
MOST_OWN_SECONDS = 30.0  # of CPU, for one test's own code
_one_at_a_time = threading.Lock()  # pytest changes the import system and the standard streams


class TooSlow(BaseException):
    def __str__(self) -> str:
        return f"it used {MOST_OWN_SECONDS:g} seconds outside the sandbox. Give its loops a limit"


# These are faults of the test, whatever the student's code returned.
_MISTAKES_OF_A_TEST = (
    NameError, ImportError, ModuleNotFoundError, pytest.FixtureLookupError, TooSlow,
)  # fmt: skip


@dataclass
class TestResult:
    """One test, with one set of parameters."""

    suite: Suite
    is_hidden: bool
    function: str
    description: str
    follows: tuple[str, ...]  # the checks and finding codes that could make it fail
    points_at: str = ""  # a pattern for the line that it is about
    connection: Connection | None = None  # None until it asks for anything in the sandbox
    problem: Finding | None = None  # why a file that it needs cannot be graded
    error: BaseException | None = None
    is_skipped: bool = False

    @property
    def ended_by(self) -> AgentFailure | SandboxError | None:
        return self.connection.ended_by if self.connection else None

    @property
    def passed(self) -> bool:
        return not (self.error or self.problem or self.ended_by or self.is_skipped)


def run_tests(sandbox: SuiteSandbox, suites: Iterable[Suite], version: int) -> list[TestResult]:
    """Run the suites on one version of the student's code. Raises SandboxError if one is broken."""
    by_path = {path: suite for suite in suites for path in suite.paths}
    with (
        _one_at_a_time,
        tempfile.TemporaryDirectory() as scratch,
        pytest.MonkeyPatch.context() as patch,
        np.printoptions(legacy="1.25"),  # a failure then shows 2.9, and not np.float64(2.9)
    ):
        root = Path(scratch).resolve() / PACKAGE
        for path, content in sandbox.assignment.tests.files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        settings = root.with_name("pytest.ini")
        settings.write_text("[pytest]\nmarkers = follows\n  points_at\n")
        for name in _PYTEST_ENVIRONMENT:
            patch.delenv(name, raising=False)
        patch.setattr(sys, "path", [str(root), str(root / "hidden"), *sys.path])
        patch.setattr(sys, "dont_write_bytecode", True)
        plugin, modules_before = _Plugin(sandbox, by_path, version), set(sys.modules)
        options = ["--import-mode=importlib", "--capture=sys", "--disable-plugin-autoload"]
        options += [f"-pno:{name}" for name in _UNUSED_PLUGINS]
        paths = [str(root / path) for path in by_path]
        try:
            status = pytest.main([f"-c{settings}", *options, *paths], [plugin])
        finally:
            _forget_modules(sys.modules.keys() - modules_before, root)
    if plugin.stopped_by:
        raise plugin.stopped_by
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise SandboxError(f"The assignment's tests could not be run (pytest's status {status:d}).")
    return plugin.results


def _forget_modules(names: Iterable[str], root: Path) -> None:
    """Remove the tests' modules from Python's caches, so that the next run imports them anew."""
    for name in names:
        file = str(vars(sys.modules[name]).get("__file__"))
        if name.startswith(PACKAGE) or file.startswith(str(root)):
            del sys.modules[name]
    for folder in [key for key in sys.path_importer_cache if key.startswith(str(root.parent))]:
        del sys.path_importer_cache[folder]


@contextmanager
def _time_limit() -> Iterator[None]:
    """Raise TooSlow in this thread, for instance in a test that follows a policy's dead loop."""
    is_done, thread, start = threading.Event(), threading.get_ident(), time.process_time()

    def watch() -> None:
        while not is_done.wait(MOST_OWN_SECONDS / 10):
            if time.process_time() - start > MOST_OWN_SECONDS:
                # A signal would reach only the main thread, and Dask grades in another.
                arguments = ctypes.c_ulong(thread), ctypes.py_object(TooSlow)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_done.set()


class _Plugin:
    def __init__(self, sandbox: SuiteSandbox, by_path: dict[str, Suite], version: int) -> None:
        self.results: list[TestResult] = []
        self.stopped_by: BaseException | None = None
        self._sandbox, self._by_path, self._version = sandbox, by_path, version

    @pytest.fixture
    def student(self, load: Callable[[str], Any]) -> Any:
        """The first file of `submit`, freshly loaded."""
        module = load(Path(self._sandbox.assignment.settings.submit[0]).stem)
        module._qgrade.label = "student"
        return module

    @pytest.fixture
    def load(self, request: pytest.FixtureRequest) -> Callable[[str], Any]:
        """A function that gives a handed-in module, or one from support/, by its name."""
        result, sandbox = self.results[-1], self._sandbox
        seed = sandbox.assignment.seed("test's sandbox", request.node.nodeid)

        def load_module(name: str) -> Any:
            if isinstance(file := sandbox.file_named(name), Finding):
                result.problem = file
                raise TestEnded
            if result.connection is None:
                result.connection = sandbox.connect(result.suite, self._version, seed)
            return sandbox.load(result.connection, name, file)

        return load_module

    @pytest.fixture
    def rng(self, request: pytest.FixtureRequest) -> np.random.Generator:
        """A generator that is seeded from the assignment's secret and the test's name."""
        return np.random.default_rng(self._sandbox.assignment.seed("test", request.node.nodeid))

    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.tbstyle = "no"  # formatting a traceback costs more than most tests do

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Run hidden tests last, since what code says after it has seen one is never shown."""
        items.sort(key=lambda item: is_hidden(self._path(item)))

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, None, None]:
        try:
            return (yield)
        except Exception as error:
            raise _broken("conftest.py", error) from error

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self._stop(_broken(self._path(node), call.excinfo.value))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:
            self.stopped_by = excinfo.value

    def pytest_runtest_protocol(self, item: pytest.Function) -> None:
        path, name = self._path(item), item.originalname
        plain_name = name.removeprefix("test_").replace("_", " ").capitalize()
        description = " ".join((inspect.getdoc(item.function) or f"{plain_name}.").split())
        function = item.nodeid.partition("[")[0]
        follows = tuple(name for mark in item.iter_markers("follows") for name in mark.args)
        suite = self._by_path[path]
        self.results.append(TestResult(suite, is_hidden(path), function, description, follows))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with _time_limit():
            return (yield)

    pytest_runtest_setup = pytest_runtest_call

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report, result = (yield), self.results[-1]
        if call.when == "teardown":
            self._sandbox.finish(result.suite, result.connection)
            return report
        result.is_skipped = report.skipped and not (result.problem or result.ended_by)
        if report.failed:
            result.points_at = ["", *(m.args[0] for m in item.iter_markers("points_at"))][-1]
            result.error = call.excinfo.value if call.excinfo else AssertionError(report.longrepr)
        if mistake := _mistake_of_the_test(result):
            self._stop(_broken(f"{self._path(item)}::{item.name}", mistake))
        return report

    def _path(self, node: pytest.Item | pytest.Collector) -> str:
        return node.nodeid.partition("::")[0].removeprefix(f"{PACKAGE}/")

    def _stop(self, error: SandboxError) -> None:
        self.stopped_by = self.stopped_by or error
        pytest.exit("")


def _mistake_of_the_test(result: TestResult) -> BaseException | None:
    """Return the error that ended a test, if the student's code cannot have caused it."""
    error = result.error
    if isinstance(result.ended_by, SandboxError):
        return result.ended_by
    if error is None or result.problem or isinstance(error.__cause__, AgentFailure):
        return None
    is_own = isinstance(error, SandboxError) or type(error) in _MISTAKES_OF_A_TEST
    return error if is_own or result.connection is None else None


def _broken(test: str, error: BaseException) -> SandboxError:
    while error.__cause__ and not isinstance(error, SandboxError):
        error = error.__cause__
    if isinstance(error, pytest.FixtureLookupError):
        reason = f"there is no fixture {error.argname!r}"
    else:
        reason = str(
            error if isinstance(error, SandboxError) else f"{type(error).__name__}: {error}"
        )
    return SandboxError(f"The test {test} could not be run: {printable(reason, 500)}")
