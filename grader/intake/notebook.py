"""Turns a notebook into the text of a Python file."""

import posixpath
import re
from dataclasses import dataclass

from grader.intake import limits
from grader.intake.limits import CannotRead
from grader.intake.names import listed, shown
from grader.intake.other_python import needs_other_syntax
from grader.intake.parser import Parser
from grader.intake.submission import Cell, Notebook

# Matches `%timeit f()`, `!ls`, `files = !ls`, `pip install x` and `np.zeros?`, but not `% 2` or
# `!= 2`. Older versions of IPython also accept `% matplotlib inline`.
_IPYTHON_LINE = re.compile(
    r"^([ \t]*+)((?:\w++ *+= *+)?(?:%[A-Za-z]|!(?!=)).*|^% ++[A-Za-z].*"
    r"|(?:pip3?|conda) install .*|\?\??[\w.]++|[\w.]++\?\??)$",
    re.MULTILINE,
)
_TIMED_LINE = re.compile(r"^([ \t]*+)%time ++", re.MULTILINE)
_CELL_MAGIC = re.compile(r"\s*+%%(\w++)(.*)\n?")
_PYTHON_CELL_MAGICS = ("time", "capture", "prun")
_FUTURE = re.compile(r"^from __future__ import [\w ,]+$", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:(?:class|def) (\w++)|(GAMMA) *=(?!\w))", re.MULTILINE)
_BINDING = re.compile(r"^(?:class |def |\w[\w, ]*+=(?!=))", re.MULTILINE)  # that others may need


@dataclass(frozen=True)
class Converted:
    text: str
    notebook: Notebook
    notes: list[str]
    hold_reasons: list[str]  # reasons to hold the mark if it loses points
    written: dict[str, str]  # the files that its %%writefile cells would write


def without_magics(text: str) -> str:
    """Replace IPython's magics and shell lines by `pass`, keeping the line numbers."""
    return _IPYTHON_LINE.sub(r"\1pass  # \2", _TIMED_LINE.sub(r"\1", text))


def convert(path: str, content: bytes, parser: Parser, supplied_word: str) -> Converted:
    """Join the student's code cells in order. A cell that is not Python becomes a comment."""
    own, supplied = _code_cells(path, content, parser, supplied_word)
    written: dict[str, str] = {}
    bodies = [_cell_body(cell, written) for cell in own.values()]
    plain = [without_magics(body) for body in bodies]
    errors = parser.errors(path, bodies + plain)
    texts = [plain[n] if errors[n] else body for n, body in enumerate(bodies)]
    # Any cell may have a future import, but a file only at its top.
    futures = "".join(f"{line}\n" for text in texts for line in _FUTURE.findall(text))

    kept, cells, broken, skipped, hold_reasons = [], [], [], [], []
    line = futures.count("\n") + 1
    for n, (number, text) in enumerate(zip(own, texts, strict=True)):
        if not text.strip():
            continue
        blank_lines = len(text) - len(text.lstrip("\n"))
        magic_lines = own[number].count("\n") - text.count("\n")
        cells.append(Cell(number, line, blank_lines + magic_lines))
        if error := errors[n] and errors[n + len(bodies)]:
            at = line + max((error[1] or 1) - 1 - blank_lines, 0)
            broken.append((tuple(sorted(_defined(text))), error[0], at))
            skipped.append(str(number))
            if _BINDING.search(text) and (reason := needs_other_syntax(path, text, error)):
                hold_reasons.append(reason)
        kept.append(_commented(text.strip("\n")) if error else text.strip("\n"))
        line += kept[-1].count("\n") + 3

    notes = [f"Skipped the magics and shell lines of {shown(path)}."] if texts != bodies else []
    if skipped:
        numbers = ", ".join(skipped[:10])
        notes.append(f"Skipped code cells of {shown(path)} that are not Python: {numbers}.")
    if supplied:
        notes.append(f"Left out the first cell under each heading with {supplied_word!r} in it.")
        if only_there := _defined("\n".join(supplied)) - _defined("\n".join(own.values())):
            hold_reasons.append(f"{listed(only_there)} is defined in supplied cells alone.")
    notebook = Notebook(posixpath.basename(path), tuple(cells), tuple(broken))
    joined = futures + _FUTURE.sub("", "\n\n\n".join(kept) + "\n")
    return Converted(joined, notebook, notes, hold_reasons, written)


def _defined(text: str) -> set[str]:
    return {found[1] or found[2] for found in _DEFINITION.finditer(text)}


def _code_cells(
    path: str, content: bytes, parser: Parser, word: str
) -> tuple[dict[int, str], list[str]]:
    """Return the student's own cells by number, and the first under each heading with `word`."""
    import nbformat

    damaged = CannotRead(f"{shown(path)} is damaged, or is not a Jupyter notebook.")
    text = parser.without_outputs(path, content)
    if text is None:
        raise damaged
    if len(text) > limits.SOURCE_BYTES:
        raise CannotRead(f"{shown(path)} holds too much code.", limits.TRIM)
    own: dict[int, str] = {}
    supplied: list[str] = []
    try:
        # Not nbformat.reads, which validates: notebooks with small faults open in Jupyter too.
        notebook = nbformat.reader.reads(text)  # type: ignore[no-untyped-call]
        if notebook.nbformat < 4:
            notebook = nbformat.convert(notebook, 4)  # type: ignore[no-untyped-call]
        heading = ""
        for cell in notebook.cells:
            source = re.sub("\r\n?", "\n", cell.source).encode(errors="replace").decode()
            if cell.cell_type != "code":
                heading = source or heading
            elif word and word.lower() in heading.lower() and source.strip():
                supplied.append(source)
                heading = ""
            else:
                own[len(own) + len(supplied) + 1] = source
    except Exception:  # nbformat fails in any way on JSON of another shape
        raise damaged from None
    return own, supplied


def _cell_body(cell: str, written: dict[str, str]) -> str:
    """Return what a cell runs as Python, given the cell magic that it may start with."""
    magic = _CELL_MAGIC.match(cell)
    if not magic:
        return cell
    body = cell[magic.end() :]
    if magic[1] in _PYTHON_CELL_MAGICS:
        return body
    if magic[1] in ("writefile", "file") and (words := magic[2].split()):
        name = words[-1].strip("'\"")
        before = written.get(name, "") if "-a" in words or "--append" in words else ""
        written[name] = before + body.removesuffix("\n") + "\n"
    return _commented(cell)


def _commented(cell: str) -> str:
    return "\n".join(f"# {line}" for line in cell.replace("\0", "").split("\n"))
