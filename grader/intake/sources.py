"""An upload's Python files and notebooks, each decoded and parsed when first asked for."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

from grader.intake import limits, notebook
from grader.intake.archive import safe_path
from grader.intake.limits import TRIM, CannotRead
from grader.intake.names import is_notebook, module_name, shown
from grader.intake.other_python import is_python_2, needs_other_syntax
from grader.intake.parser import Outline, Parser
from grader.intake.submission import Notebook
from grader.intake.upload import Upload, check_size
from grader.intake.wanted import Wanted

_UNDECODED_CODE = re.compile("^[^#\n\ufffd]*+\ufffd", re.MULTILINE)  # a bad byte before any comment
_MAIN_BLOCK = re.compile(r"""^if __name__ == ['"]__main__['"]:.*+(?:\n(?:[ \t#].*+)?)*+\Z""", re.M)
_HEADING = re.compile(r"^[ \t]*+(?:class|def) ++(\w++)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    outline: Outline
    notes: list[str]
    hold_reasons: list[str]  # reasons to hold the mark if it loses points
    notebook: Notebook | None = None

    def defines(self, names: Collection[str]) -> bool:
        """Return whether it defines one of `names`, or would if Python could read it."""
        if self.outline.error:
            found = {name.lower() for name in _HEADING.findall(self.text)}
            return any(name.lower() in found for name in names)
        broken = self.notebook.broken_cells if self.notebook else ()
        return not self.outline.defined.union(*(cell[0] for cell in broken)).isdisjoint(names)


class Sources:
    def __init__(self, upload: Upload, wanted: Wanted) -> None:
        self._upload, self._supplied = upload, wanted.supplied
        self._parser = Parser()
        self._read: dict[str, Source] = {}
        self._attempts = 0
        self._written: dict[str, str] = {}  # by a notebook's %%writefile cells

    @property
    def paths(self) -> list[str]:
        paths = [path for path in self._upload.files if module_name(path)] + list(self._written)
        if len(paths) > limits.SOURCES:
            raise CannotRead(
                f"There are more than {limits.SOURCES:,} Python files.", TRIM, final=True
            )
        return paths

    def mentions(self, path: str, names: Collection[str]) -> bool:
        """Return whether the file contains one of `names`. This spares most files the parser."""
        content = self._written[path].encode() if path in self._written else self._content(path)
        return any(name.encode() in content for name in names)

    def get(self, path: str) -> Source:
        if path not in self._read:
            self._attempts += 1
            if self._attempts > limits.SOURCES_READ:
                message = f"More than {limits.SOURCES_READ} Python files would have to be read."
                raise CannotRead(message, TRIM, final=True)
            self._read[path] = self._notebook(path) if is_notebook(path) else self._python(path)
        return self._read[path]

    def _content(self, path: str) -> bytes:
        member = self._upload.files[path]
        check_size(member, limits.NOTEBOOK_BYTES if is_notebook(path) else limits.SOURCE_BYTES)
        return member.read()

    def _python(self, path: str) -> Source:
        written = self._written.get(path)
        if written is None:
            text, outline = self._parser.read(path, self._content(path))
        else:
            text, outline = written, self._parser.outline(path, written)
        notes, hold_reasons = [], []
        if outline.error and (plain := notebook.without_magics(text)) != text:
            text, outline = plain, self._parser.outline(path, plain)
            notes.append(f"Skipped the magics and shell lines of {shown(path)}.")
        if outline.error and is_python_2(text, outline.error) and _MAIN_BLOCK.search(text):
            plain = _MAIN_BLOCK.sub("", text)
            if not (shortened := self._parser.outline(path, plain)).error:
                text, outline = plain, shortened
                notes.append(f"Left out the `__main__` block of {shown(path)}, which is Python 2.")
        if _UNDECODED_CODE.search(text) and "\0" not in text:
            hold_reasons.append(f"{shown(path)} is not in UTF-8 or the encoding that it declares.")
        if outline.error and (reason := needs_other_syntax(path, text, outline.error)):
            hold_reasons.append(reason)
        return Source(path, text, outline, notes, hold_reasons)

    def _notebook(self, path: str) -> Source:
        converted = notebook.convert(path, self._content(path), self._parser, self._supplied)
        for name, text in converted.written.items():
            target = posixpath.join(posixpath.dirname(path), safe_path(name.lstrip("/")) or "")
            if target.endswith(".py") and target not in self._upload.files:
                self._written.setdefault(target, text)
        notes = [f"Took the code cells of {shown(path)}, in order.", *converted.notes]
        outline = self._parser.outline(path, converted.text)
        return Source(
            path, converted.text, outline, notes, converted.hold_reasons, converted.notebook
        )
