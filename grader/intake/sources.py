"""An upload's Python files and notebooks, each decoded and parsed when first asked for."""

import posixpath
import re
from dataclasses import dataclass

from grader.intake import limits, notebook
from grader.intake.archive import safe_path
from grader.intake.limits import TRIM, Refusal
from grader.intake.names import is_notebook, module_name, shown
from grader.intake.parser import Outline, Parser
from grader.intake.upload import Upload, check_size

_CLASS_AGENT = re.compile(r"^[ \t]*+class ++Agent\b", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    outline: Outline
    notes: list[str]

    @property
    def defines_agent(self) -> bool:
        if self.outline.error:
            return _CLASS_AGENT.search(self.text) is not None
        return self.outline.agent == "defines"


class Sources:
    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._parser = Parser()
        self._read: dict[str, Source] = {}
        self._attempts = 0
        self._written: dict[str, str] = {}  # by a notebook's %%writefile cells

    @property
    def paths(self) -> list[str]:
        paths = [path for path in self._upload.files if module_name(path)] + list(self._written)
        if len(paths) > limits.SOURCES:
            raise Refusal(f"There are more than {limits.SOURCES:,} Python files.", TRIM, final=True)
        return paths

    def mentions_agent(self, path: str) -> bool:
        """A test that spares most files the parser."""
        if path in self._written:
            return "Agent" in self._written[path]
        return b"Agent" in self._content(path)

    def get(self, path: str) -> Source:
        if path not in self._read:
            self._attempts += 1
            if self._attempts > limits.SOURCES_READ:
                message = f"More than {limits.SOURCES_READ} Python files would have to be read."
                raise Refusal(message, TRIM, final=True)
            self._read[path] = self._notebook(path) if is_notebook(path) else self._python(path)
        return self._read[path]

    def _content(self, path: str) -> bytes:
        member = self._upload.files[path]
        check_size(member, limits.NOTEBOOK_BYTES if is_notebook(path) else limits.SOURCE_BYTES)
        return member.read()

    def _python(self, path: str) -> Source:
        text = self._written.get(path)
        if text is None:
            text = re.sub("\r\n?", "\n", self._content(path).decode("utf-8-sig", "replace"))
        outline = self._parser.outline(path, text)
        if outline.error and (plain := notebook.without_magics(text)) != text:
            note = f"Skipped the magics and shell lines of {shown(path)}."
            return Source(path, plain, self._parser.outline(path, plain), [note])
        return Source(path, text, outline, [])

    def _notebook(self, path: str) -> Source:
        converted = notebook.convert(path, self._content(path), self._parser)
        for name, text in converted.written.items():
            target = posixpath.join(posixpath.dirname(path), safe_path(name.lstrip("/")) or "")
            if target.endswith(".py") and target not in self._upload.files:
                self._written.setdefault(target, text)
        notes = [f"Took the code cells of {shown(path)}, in order.", *converted.notes]
        return Source(path, converted.text, self._parser.outline(path, converted.text), notes)
