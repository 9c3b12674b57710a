"""Writing files so that a crash never leaves half of one."""

import os
import secrets
import tempfile
from pathlib import Path

from grader.errors import UserError


def require_writable(folder: Path) -> None:
    """Raise UserError if a folder cannot be made or written, before any work is done."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step. The file is its owner's alone: it may hold marks or secrets."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".part")
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_token(path: Path) -> str:
    """Return the access token in a file, which is first created if it is missing."""
    if not path.exists():
        write_atomically(path, secrets.token_urlsafe(32) + "\n")
    token = path.read_text("utf-8-sig", errors="replace").strip()
    if len(token) < 20 or not token.isascii():
        raise UserError(f"{path} needs 20 or more ASCII characters. Delete it for a new one.")
    return token
