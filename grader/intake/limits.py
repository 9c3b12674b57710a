"""The limits on a submission, and how one is refused."""

from grader.findings import Finding
from grader.intake.archive import MB

UPLOAD_BYTES = 250 * MB  # one zip; and all that is unpacked or read, together
FILES = 50_000  # enough for a zipped virtual environment
FOLDER_DEPTH = 20
ZIP_DEPTH = 3
ZIPS = 20
NOTEBOOK_BYTES = 50 * MB  # with its outputs
SOURCE_BYTES = MB // 2  # one Python file, or the code of one notebook
SOURCES = 5_000  # Python files and notebooks, outside clutter
CANDIDATES = 20  # those that may be the agent
SOURCES_READ = 100
DATA_FILES, DATA_FILE_BYTES, DATA_BYTES = 200, 2 * MB, 5 * MB  # that reach the working folder
PARSER_SECONDS = 5  # of CPU, for all files together
PARSER_BYTES = 1000 * MB

# A hint's {file} is the one that the assignment asks for.
HAND_IN = "Hand in {file}, with your code in it, alone or in a zip."
TRIM = "Hand in only {file} and the Python files that it imports."


class Refusal(Exception):
    """The upload holds no agent that can be graded. Unless `final`, another file may hold one."""

    def __init__(self, message: str, hint: str = HAND_IN, *, final: bool = False) -> None:
        super().__init__(message)
        self.final, self._hint = final, hint

    @property
    def hold_reasons(self) -> tuple[str, ...]:
        """Return the reasons to hold the mark. Work that is plainly absent has none."""
        return ()

    def finding(self, file: str) -> Finding:
        hint = self._hint.replace("{file}", file)
        return Finding(code="missing-agent", check="any", message=str(self), hint=hint)


class CannotRead(Refusal):
    """The upload may well hold the work, but it is past a limit, is damaged or is ambiguous."""

    @property
    def hold_reasons(self) -> tuple[str, ...]:
        return (f"the grader could not take the code from the upload. {self}",)
