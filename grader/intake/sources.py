"""An upload's Python files and notebooks, each decoded and parsed when first asked for."""

import posixpath
import re
from dataclasses import dataclass, field, replace

from grader.intake import limits, notebook
from grader.intake.archive import safe_path
from grader.intake.limits import TRIM, Refusal
from grader.intake.names import is_notebook, module_name, shown
from grader.intake.newer_python import needs_newer_syntax
from grader.intake.outline import Error
from grader.intake.parser import Outline, Parser
from grader.intake.upload import Upload, check_size
from grader.intake.wanted import Wanted

_UNDECODED_CODE = re.compile("^[^#\n\ufffd]*+\ufffd", re.MULTILINE)  # a bad byte before any comment


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    outline: Outline
    defines_agent: bool
    notes: list[str]
    doubts: list[str]  # why a person should look, if the submission loses points
    unreadable: dict[str, Error] = field(default_factory=dict)  # by a name of a skipped cell


class Sources:
    def __init__(self, upload: Upload, wanted: Wanted) -> None:
        self._upload, self.wanted = upload, wanted
        self._parser = Parser(wanted.names)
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
        content = self._written[path].encode() if path in self._written else self._content(path)
        return any(name.encode() in content for name in self.wanted.names)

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
        written = self._written.get(path)
        if written is None:
            text, outline = self._parser.read(path, self._content(path))
        else:
            text, outline = written, self._parser.outline(path, written)
        notes, doubts = [], []
        if outline.error and (plain := notebook.without_magics(text)) != text:
            text, outline = plain, self._parser.outline(path, plain)
            notes.append(f"Skipped the magics and shell lines of {shown(path)}.")
        if _UNDECODED_CODE.search(text) and "\0" not in text:
            doubts.append(f"{shown(path)} is not in UTF-8 or the encoding that it declares.")
        return self._source(path, text, outline, notes, doubts)

    def _source(
        self, path: str, text: str, outline: Outline, notes: list[str], doubts: list[str]
    ) -> Source:
        if outline.error is None:
            return Source(path, text, outline, outline.agent == "defines", notes, doubts)
        heading = rf"^[ \t]*+(?:class|def) ++({'|'.join(self._parser.wanted_names)})\b"
        has_class = re.search(heading, text, re.MULTILINE | re.IGNORECASE) is not None
        newer = needs_newer_syntax(path, text, outline.error)
        return Source(path, text, outline, has_class, notes, [*doubts, newer] if newer else doubts)

    def _notebook(self, path: str) -> Source:
        converted = notebook.convert(path, self._content(path), self._parser, self.wanted)
        for name, text in converted.written.items():
            target = posixpath.join(posixpath.dirname(path), safe_path(name.lstrip("/")) or "")
            if target.endswith(".py") and target not in self._upload.files:
                self._written.setdefault(target, text)
        notes = [f"Took the code cells of {shown(path)}, in order.", *converted.notes]
        outline = self._parser.outline(path, converted.text)
        source = self._source(path, converted.text, outline, notes, converted.doubts)
        has_agent = source.defines_agent or bool(converted.unreadable.keys() & self.wanted.names)
        return replace(source, defines_agent=has_agent, unreadable=converted.unreadable)
