import pytest

from grader.assignment.create import create_assignment


@pytest.fixture
def own_assignment(tmp_path):
    """Makes an assignment from the text of its files."""

    def make(settings, adapter, **support):
        folder = tmp_path / "lab"
        (folder / "support").mkdir(parents=True, exist_ok=True)
        (folder / "secret").write_text("the same in every test run")
        (folder / "assignment.toml").write_text(settings)
        (folder / "adapter.py").write_text(adapter)
        for name, text in support.items():
            (folder / "support" / f"{name}.py").write_text(text)
        return create_assignment(folder)

    return make
