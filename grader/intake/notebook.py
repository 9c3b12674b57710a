"""Notebooks -> Python."""

import re
from dataclasses import dataclass, field

from grader.intake import limits
from grader.intake.limits import Refusal
from grader.intake.names import shown
from grader.intake.newer_python import needs_newer_syntax
from grader.intake.parser import Parser

# `%timeit f()`, `!ls`, `files = !ls`, `pip install x`, `np.zeros?`; not `% 2` or `!= 2`.
_IPYTHON_LINE = re.compile(
    r"^([ \t]*+)((?:\w++ *+= *+)?(?:%[A-Za-z]|!(?!=)).*|(?:pip3?|conda) install .*"
    r"|\?\??[\w.]++|[\w.]++\?\??)$",
    re.MULTILINE,
)
_TIMED_LINE = re.compile(r"^([ \t]*+)%time ++", re.MULTILINE)
_CELL_MAGIC = re.compile(r"\s*+%%(\w++)(.*)\n?")
_PYTHON_CELL_MAGICS = ("time", "capture", "prun")
_FUTURE = re.compile(r"^from __future__ import [\w ,]+$", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:(?:class|def) (\w++)|(GAMMA) *=(?!\w))", re.MULTILINE)


@dataclass
class Converted:
    text: str = ""
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)  # by %%writefile


def without_magics(text: str) -> str:
    """`text` with IPython's own lines made harmless. Line numbers stay."""
    return _IPYTHON_LINE.sub(r"\1pass  # \2", _TIMED_LINE.sub(r"\1", text))


def convert(path: str, content: bytes, parser: Parser) -> Converted:
    """The code cells, in order. A cell that is not Python becomes a comment."""
    result = Converted()
    cells = [_cell_body(cell, result.written) for cell in _code_cells(path, content, parser)]
    plain = [without_magics(cell) for cell in cells]
    errors = parser.errors(path, cells + plain)
    broken = [n for n in range(len(cells)) if errors[n] and errors[len(cells) + n]]
    texts = [plain[n] if errors[n] else cell for n, cell in enumerate(cells)]
    if texts != cells:
        result.notes.append(f"Skipped the magics and shell lines of {shown(path)}.")
    # A broken cell stays, to be reported, if it holds the last definition of Agent, or the
    # only one of a Task 2 choice.
    class_names = set(parser.class_names)
    wanted = class_names | {"alpha", "epsilon", "GAMMA"}
    defined = [{m[1] or m[2] for m in _DEFINITION.finditer(text)} & wanted for text in texts]
    sound = set[str]().union(*(defined[n] for n in set(range(len(cells))).difference(broken)))
    last_agents = {name: n for n, names in enumerate(defined) for name in names & class_names}
    skipped = [n for n in broken if n not in last_agents.values() and defined[n] <= sound]
    for n in skipped:
        error = errors[len(cells) + n]
        result.doubts += filter(None, [error and needs_newer_syntax(path, plain[n], error)])
        texts[n] = _commented(texts[n])
    if skipped:
        numbers = ", ".join(str(n + 1) for n in skipped[:10])
        result.notes.append(f"Skipped code cells of {shown(path)} that are not Python: {numbers}.")
    text = "\n\n\n".join(text.strip("\n") for text in texts if text.strip()) + "\n"
    # Any cell may have a future import, but a file only at its top.
    result.text = "".join(f"{line}\n" for line in _FUTURE.findall(text)) + _FUTURE.sub("", text)
    return result


def _code_cells(path: str, content: bytes, parser: Parser) -> list[str]:
    import nbformat

    damaged = Refusal(f"{shown(path)} is damaged, or is not a Jupyter notebook.")
    text = parser.without_outputs(path, content)
    if text is None:
        raise damaged
    if len(text) > limits.SOURCE_BYTES:
        raise Refusal(f"{shown(path)} holds too much code.", limits.TRIM)
    try:
        # Not nbformat.reads, which validates: notebooks with small faults open in Jupyter too.
        notebook = nbformat.reader.reads(text)  # type: ignore[no-untyped-call]
        if notebook.nbformat < 4:
            notebook = nbformat.convert(notebook, 4)  # type: ignore[no-untyped-call]
        sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
        return [re.sub("\r\n?", "\n", s).encode(errors="replace").decode() for s in sources]
    except Exception:  # nbformat fails in any way on JSON of another shape
        raise damaged from None


def _cell_body(cell: str, written: dict[str, str]) -> str:
    """What a cell runs as Python, given the cell magic that it may start with."""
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
