"""Laying out lines for a terminal. Importing rich for this would slow every `qgrade run`."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

import typer


def show(blocks: Iterable[Sequence[str]]) -> None:
    """Print blocks of lines, a blank line apart. Colour is dropped where output is a file."""
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def heading(text: str) -> str:
    return typer.style(text, bold=True)


def wrapped(text: str, indent: int = 2, bullet: str = "") -> list[str]:
    """Wrap and indent text, so that an exception's text cannot pass for the grader's own."""
    columns = min(shutil.get_terminal_size((100, 24)).columns, 100)
    width = max(columns - indent - len(bullet), 20)
    lines = [
        line
        for paragraph in text.split("\n")
        for line in textwrap.wrap(paragraph, width, break_on_hyphens=False)
    ]
    return [
        " " * indent + (" " * len(bullet) if position else bullet) + line
        for position, line in enumerate(lines)
    ]


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Align rows. `alignments` has `<` or `>` for each column, and the last is not padded."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return [
        "  ".join(["", *map("{:{}{}}".format, row, alignments, widths), row[-1]]).rstrip()
        for row in rows
    ]


def bar(share: float, width: int = 20) -> str:
    """Draw a share. The meter is full or empty only if the share is 1 or 0."""
    filled = 0 if share <= 0 else width if share >= 1 else max(1, int(share * width))
    return "#" * filled + "." * (width - filled)
