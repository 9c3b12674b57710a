import sys

import pytest

from grader.cli.app import main


@pytest.fixture
def qgrade(monkeypatch, capsys):
    """Run the command in this process. Gives its exit code, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["qgrade", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
