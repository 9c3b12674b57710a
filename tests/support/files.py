"""The checkout, and files as people hand them in. Nothing heavy is imported here."""

import io
import json
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
ALICE = (ROOT / "submissions" / "alice" / "agent.py").read_text()


def encoded(files):
    return {name: c.encode() if isinstance(c, str) else c for name, c in files.items()}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unpacked(files, folder):
    for name, content in encoded(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def notebook(*cells):
    """Each cell's source is one string. A cell that begins with `# ` is a heading."""
    return _notebook_of(
        ("markdown" if text.startswith("# ") else "code", text.strip("\n")) for text in cells
    )


def jupyter_notebook(*code):
    """Under a heading, and with each cell's source as a list of lines, as Jupyter saves it."""
    cells = [("code", text.splitlines(keepends=True)) for text in code]
    return _notebook_of([("markdown", "# Q-learning"), *cells])


def _notebook_of(kinds_and_sources):
    """Each cell has an output that looks like code."""
    output = {"output_type": "stream", "name": "stdout", "text": ["class Agent: pass\n"]}
    cells = [
        {"cell_type": kind, "metadata": {}, "source": source, "outputs": [output]}
        for kind, source in kinds_and_sources
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


def offer_package(name, source, folder, monkeypatch):
    """Makes version 1 of a one-module package all that pip can find."""
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        "RECORD": "",
    }
    files = {f"{name}-1.dist-info/{file}": text for file, text in about.items()}
    (folder / f"{name}-1-py3-none-any.whl").write_bytes(zipped(files | {f"{name}.py": source}))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("QGRADE_HOME", str(folder))
