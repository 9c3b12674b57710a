"""Tell which part of a student's work has changed: the code, the written work, or neither."""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from grader.batch.folder import hash_of, printable
from grader.batch.state import Hashes, StoredFiles
from grader.errors import UserError
from grader.intake.archive import MB, Budget, Member, list_zip
from grader.intake.limits import FILES, NOTEBOOK_BYTES, UPLOAD_BYTES
from grader.intake.names import is_clutter, is_notebook, module_name
from grader.lms.download import Files, may_hold_code

LARGEST_ZIP_OPENED = 50 * MB
_DOCUMENTS = (
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".md", ".tex", ".html"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".mp4"),
)


def hashes(files: Files) -> Hashes:
    """Hash the work. A zip counts as its contents, and a notebook as its code and its text."""
    whole, code, written = [], [], []
    for path, content in _contents(files):
        whole.append(digest := hash_of(content))
        if cells := notebook_cells(path, content):
            code.append(ascii([text for is_code, text in cells if is_code]))
            written.append(ascii([text for is_code, text in cells if not is_code]))
            continue
        if not is_document(path):
            code.append(f"{path} {digest}")
        if module_name(path) is None:
            written.append(digest)
    return Hashes(whole=_hash_all(whole), code=_hash_all(code), written=_hash_all(written))


def is_document(path: str) -> bool:
    return path.lower().endswith(_DOCUMENTS)


def download_hash(files: StoredFiles) -> str:
    """Hash a student's files in a download. Large ones, which may go unread, count by size."""
    hashes = [
        (path, file.hash if file.size <= MB or may_hold_code(path) else str(file.size))
        for path, file in sorted(files.items())
    ]
    return hash_of(repr(hashes))


def in_memory(contents: Mapping[str, bytes]) -> Files:
    return {path: Member(path, len(c), partial(bytes, c)) for path, c in contents.items()}


def with_zip_contents(files: Files) -> Files:
    """Add the contents of each zip, under paths such as work.zip/report.pdf."""
    found, budget = dict(files), Budget(FILES, 2 * UPLOAD_BYTES)
    for path, file in files.items():
        if path.lower().endswith(".zip") and file.size <= LARGEST_ZIP_OPENED:
            with suppress(UserError):  # a damaged zip stays a single file
                for inner in list_zip(io.BytesIO(file.read()), path, budget).members:
                    if not any(map(is_clutter, inner.path.split("/"))):
                        found[f"{path}/{inner.path}"] = replace(inner, path=f"{path}/{inner.path}")
    return found


def notebook_cells(path: str, content: bytes) -> list[tuple[bool, str]]:
    """Return whether each cell is code, and its text. Return none for any other kind of file."""
    if is_notebook(path) and len(content) <= NOTEBOOK_BYTES:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            cells = json.loads(content)["cells"]
            return [(c["cell_type"] == "code", printable("".join(c["source"]))) for c in cells]
    return []


def _contents(files: Files) -> Iterator[tuple[str, bytes]]:
    """Yield each file, with zips opened. The size stands for content that cannot be read."""
    everything = with_zip_contents(files)
    opened = {path.rpartition(".zip/")[0] + ".zip" for path in everything.keys() - files.keys()}
    for path in everything.keys() - opened:
        try:
            yield path, everything[path].read()
        except UserError:
            yield path, b"%d" % everything[path].size


def _hash_all(items: Iterable[str]) -> str:
    return hash_of(ascii(sorted(items)))[:16]
