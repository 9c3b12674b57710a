"""An assignment's `support/` folder: the course's modules and data, for the sandbox."""

from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from grader.assignment.folder import SUPPORT_FOLDER, files_below
from grader.errors import UserError
from grader.guest.loading.imports import SUPPORT
from grader.settings.model import Settings

MOST_FILES, MOST_BYTES = 1000, 10_000_000


@dataclass(frozen=True)
class Support:
    files: dict[str, bytes] = field(default_factory=dict)  # all of them, by path in the folder
    modules: dict[str, str] = field(default_factory=dict)  # by the key that the sandbox knows

    @property
    def data(self) -> dict[str, bytes]:
        return {path: content for path, content in self.files.items() if not path.endswith(".py")}


def read_support(folder: Path, settings: Settings) -> Support:
    """Read the folder, except for any copy of a file that students hand in."""
    support = folder / SUPPORT_FOLDER
    submitted = {Path(name).with_suffix(".py").name for name in settings.submit}
    found = files_below(support, MOST_FILES, MOST_BYTES)
    files = {path: found[path] for path in found if path not in {*submitted, *settings.submit}}
    modules = {
        f"{SUPPORT}/{path}": python_source(content, support / path)
        for path, content in files.items()
        if path.endswith(".py")
    }
    return Support(files, modules)


def python_source(content: bytes, path: Path) -> str:
    """Return the text of one of the instructor's files. Raises UserError if it is not Python."""
    try:
        text = decode_source(content)
        compile(text, path.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise UserError(f"Python cannot read {path}: {error}.") from None
    return text
