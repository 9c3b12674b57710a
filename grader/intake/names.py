"""Interprets file names, and formats them for messages."""

import posixpath
import re
from collections.abc import Iterable

_CLUTTER = {
    "__macosx", "__pycache__", "site-packages", "dist-packages", "node_modules",
    "numpy", "numba", "scipy", "matplotlib",  # installed beside the work by `pip install -t`
}  # fmt: skip
_SOURCE = re.compile(r"(.*?)(?:\.py|\.txt|\.ipynb)*\.(?:py|py\.txt|ipynb)", re.IGNORECASE)
# What browsers, file managers and learning systems add to the name of a second copy.
_COPY_MARKS = re.compile(r"(?: ?\(\d+\)|[ -]\d+|(?: -)? copy){1,4}$", re.IGNORECASE)
_LONGEST_NAME = 255


def is_clutter(name: str) -> bool:
    """Return whether a file or folder of this name belongs to a tool and not to the student."""
    return name.startswith(".") or name.lower() in _CLUTTER


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def module_name(path: str) -> str | None:
    """Return `agent` for `agent (1).py` or `agent.py.py`, and None if the file is not source."""
    name = posixpath.basename(path)
    match = _SOURCE.fullmatch(name) if len(name) <= _LONGEST_NAME else None
    return (_COPY_MARKS.sub("", match[1]) or match[1] or None) if match else None


def shown(path: str) -> str:
    """Return a path in a short, printable form for a message."""
    text = "".join(c if c.isprintable() else "_" for c in path[-100:])
    return text if len(path) <= 100 else f"...{text}"


def listed(paths: Iterable[str], most: int = 5) -> str:
    names = sorted(paths)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + more
