"""The command line and the settings with which a guest process starts."""

from typing import NamedTuple

# No site-packages, no working directory on the path, no bytecode written. The bundle comes first
# on stdin; it is the host's, so it is the one thing that is unmarshalled.
ARGUMENTS = (
    *("-S", "-P", "-B", "-X", "utf8", "-c"),
    "import marshal, sys; bundle = marshal.load(sys.stdin.buffer); exec(bundle['boot'])",
    "qgrade-guest",
)
STACKS_WANTED = ".stacks-wanted"  # a file in the working folder


class Setup(NamedTuple):
    threads: int
    memory_mb: int
    folder_mb: int
    folders: list[str]  # of further packages, for sys.path
    working_folder: str = ""
    session: str = "session"  # the module that answers requests
    most_printed: int = 0  # bytes of the agent's output to keep
    landlock: bool = False
    user: int | None = None  # to become, for a worker that starts as root
    seccomp: tuple[str, int, bytes] | None = None  # machine, number of seccomp(2), filter program
