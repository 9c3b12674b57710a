"""Notebooks -> Python."""

import re
from dataclasses import dataclass, field

from grader.intake import limits
from grader.intake.limits import Refusal
from grader.intake.names import listed, shown
from grader.intake.newer_python import needs_newer_syntax
from grader.intake.outline import Error
from grader.intake.parser import Parser
from grader.intake.wanted import Wanted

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
    unreadable: dict[str, Error] = field(default_factory=dict)  # by a name of a skipped cell


def without_magics(text: str) -> str:
    """`text` with IPython's own lines made harmless. Line numbers stay."""
    return _IPYTHON_LINE.sub(r"\1pass  # \2", _TIMED_LINE.sub(r"\1", text))


def convert(path: str, content: bytes, parser: Parser, wanted: Wanted) -> Converted:
    """The student's code cells, in order. A cell that is not Python becomes a comment."""
    result = Converted()
    own, supplied = _code_cells(path, content, parser, wanted.supplied)
    cells = [_cell_body(cell, result.written) for cell in own]
    plain = [without_magics(cell) for cell in cells]
    found = parser.errors(path, cells + plain)
    texts = [plain[n] if found[n] else cell for n, cell in enumerate(cells)]
    errors = {n: error for n, error in enumerate(found[len(cells) :]) if error and found[n]}
    if texts != cells:
        result.notes.append(f"Skipped the magics and shell lines of {shown(path)}.")
    # Behind an adapter a broken cell costs only the parts that need it, so all are skipped.
    skipped = list(errors) if wanted.given else _not_vital(texts, list(errors), wanted.names)
    line, kept = 1, []
    for n, text in enumerate(texts):
        if n in skipped:
            message, within = errors[n]
            blank_lines = len(text) - len(text.lstrip("\n"))
            error = message, line + max((within or 1) - 1 - blank_lines, 0)
            result.unreadable |= dict.fromkeys(_defined(text), error)
            result.doubts += filter(None, [needs_newer_syntax(path, plain[n], errors[n])])
        if text.strip():
            kept.append(_commented(text.strip("\n")) if n in skipped else text.strip("\n"))
            line += kept[-1].count("\n") + 3
    if skipped:
        numbers = ", ".join(str(n + 1) for n in skipped[:10])
        result.notes.append(f"Skipped code cells of {shown(path)} that are not Python: {numbers}.")
    if supplied:
        result.notes.append(f"Left out the cells under a heading with {wanted.supplied!r} in it.")
        if only_there := _defined("\n".join(supplied)) - _defined("\n".join(own)):
            result.doubts.append(f"{listed(only_there)} is defined in supplied cells alone.")
    text = "\n\n\n".join(kept) + "\n"
    # Any cell may have a future import, but a file only at its top.
    result.text = "".join(f"{line}\n" for line in _FUTURE.findall(text)) + _FUTURE.sub("", text)
    return result


def _defined(text: str) -> set[str]:
    return {found[1] or found[2] for found in _DEFINITION.finditer(text)}


def _not_vital(texts: list[str], broken: list[int], wanted_names: tuple[str, ...]) -> list[int]:
    """All but a broken cell with the last definition of Agent, or the only one of a setting."""
    defined = [_defined(text) & {*wanted_names, "alpha", "epsilon", "GAMMA"} for text in texts]
    sound = set[str]().union(*(defined[n] for n in set(range(len(texts))).difference(broken)))
    last = {name: n for n, names in enumerate(defined) for name in names & set(wanted_names)}
    return [n for n in broken if n not in last.values() and defined[n] <= sound]


def _code_cells(
    path: str, content: bytes, parser: Parser, word: str
) -> tuple[list[str], list[str]]:
    """The student's own, and those under a heading with `word` in it."""
    import nbformat

    damaged = Refusal(f"{shown(path)} is damaged, or is not a Jupyter notebook.")
    text = parser.without_outputs(path, content)
    if text is None:
        raise damaged
    if len(text) > limits.SOURCE_BYTES:
        raise Refusal(f"{shown(path)} holds too much code.", limits.TRIM)
    own: list[str] = []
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
            else:
                (supplied if word and word.lower() in heading.lower() else own).append(source)
    except Exception:  # nbformat fails in any way on JSON of another shape
        raise damaged from None
    return own, supplied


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
