"""Store students' files by hash, and tell which part of their work has changed."""

import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from grader.batch.folder import OutputFolder, hash_of
from grader.batch.state import Hashes, StoredFile
from grader.errors import UserError
from grader.intake.archive import MB, Budget, Member, list_zip
from grader.intake.limits import FILES, NOTEBOOK_BYTES, UPLOAD_BYTES
from grader.intake.names import is_clutter, is_notebook, module_name
from grader.lms.download import is_large, may_hold_code

Files = dict[str, Member]  # by path
StoredFiles = dict[str, StoredFile]

LARGEST_KEPT = 50 * MB  # of a file that holds no code
LARGEST_ZIP_OPENED = 50 * MB
_DOCUMENTS = (
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".md", ".tex", ".html"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg", ".mp4"),
)


class FileStore:
    """The record's copies of files. New ones are written by `flush`, so a refusal leaves none."""

    def __init__(self, folder: OutputFolder) -> None:
        self._folder = folder
        self._new: dict[str, Callable[[], bytes]] = {}

    def add(self, file: Member) -> StoredFile:
        try:
            digest = hash_of(file.read())
        except ConnectionError:  # the LMS is gone, for every later student too
            raise
        except (UserError, OSError) as error:
            return StoredFile(hash="", size=file.size, problem=_printable(str(error)))
        if not self._folder.has(_path(digest)):
            self._new[digest] = file.read
        return StoredFile(hash=digest, size=file.size)

    def add_all(self, files: Files, instead: Callable[[str], StoredFile | None]) -> StoredFiles:
        """Add one student's files. `instead` may give an entry for a large one, to spare a read."""
        stored, bytes_left = {}, UPLOAD_BYTES
        large = {path for path, file in files.items() if is_large(path, file.size)}
        for path, file in sorted(files.items(), key=lambda f: (f[0] in large, f[1].size, f[0])):
            if file.size > (min(bytes_left, LARGEST_KEPT) if path in large else bytes_left):
                problem = f"{path} is over the limit, with {file.size:,} bytes."
                stored[path] = StoredFile(hash="", size=file.size, problem=problem)
            else:
                stored[path] = (path in large and instead(path)) or self.add(file)
                bytes_left -= file.size
        return stored

    def fetch_once(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        """Store a fetched file at once, so that a batch that is cut off need not fetch it again."""
        note = f".batch/remote/{hash_of(key)}"
        digest = self._folder.read(note)
        content = self._folder.read(_path(digest.decode())) if digest else None
        if content is None:
            content = fetch()
            self._folder.write(_path(hash_of(content)), content)
            self._folder.write(note, hash_of(content))
        return content

    def flush(self) -> None:
        while self._new:
            _, read = self._new.popitem()
            content = read()
            self._folder.write(_path(hash_of(content)), content)

    def read(self, file: StoredFile) -> bytes:
        if file.hash in self._new:
            return self._new[file.hash]()
        content = self._folder.read(_path(file.hash)) if file.hash else None
        if content is None:
            raise UserError(file.problem or "qgrade's copy of a file is missing. Give it again.")
        return content

    def open(self, files: StoredFiles) -> Files:
        return {path: Member(path, f.size, partial(self.read, f)) for path, f in files.items()}

    def hashes(self, files: StoredFiles) -> Hashes:
        """Hash the work. A zip counts as its contents, and a notebook as its code and its text."""
        whole, code, written = [], [], []
        for path, content in _contents(self.open(files)):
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


def from_source(source: dict[str, str]) -> Files:
    """Return the source in a report as files."""
    contents = {path: text.encode() for path, text in source.items()}
    return {path: Member(path, len(c), partial(bytes, c)) for path, c in contents.items()}


def has_source(files: Files, source: dict[str, str]) -> bool:
    """Return whether these are the files from which a report took its source.

    Reading a notebook comments out or leaves out some lines, so those are not compared.
    """
    scripts, notebook_lines = [], set[str]()
    for path, content in _contents(files):
        if cells := notebook_cells(path, content):
            notebook_lines.update(*(map(str.strip, text.splitlines()) for _, text in cells))
        elif module_name(path):
            scripts.append(content.decode("utf-8-sig", errors="replace").split())

    def is_from_a_notebook(text: str) -> bool:
        lines = {line.strip() for line in text.splitlines() if "#" not in line}
        return bool(notebook_lines) and lines - {""} <= notebook_lines

    if not source:
        return not (scripts or notebook_lines)
    return all(text.split() in scripts or is_from_a_notebook(text) for text in source.values())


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
            return [(c["cell_type"] == "code", _printable("".join(c["source"]))) for c in cells]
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


def _path(digest: str) -> str:
    return f"history/files/{digest}"


def _printable(text: str) -> str:
    """Replace the halves of characters that a file's name or JSON can hold, but UTF-8 cannot."""
    return text.encode(errors="replace").decode()
