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
    """A cell that begins with `# ` is a heading. Each other has an output that looks like code."""
    output = {"output_type": "stream", "name": "stdout", "text": ["class Agent: pass\n"]}

    def cell(text):
        kind = "markdown" if text.startswith("# ") else "code"
        return {"cell_type": kind, "metadata": {}, "source": text, "outputs": [output]}

    content = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [*map(cell, cells)]}
    return json.dumps(content)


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
