"""Follows a page of the manual as it is written."""

import re
import shlex

from tests.support.command import qgrade
from tests.support.files import ROOT, unpacked


def section(page, end):
    return (ROOT / "docs" / page).read_text().partition(end)[0]


def follow(text, folder):
    """Write each file that the text says to write, run its commands, and return their outputs."""
    files = re.findall(r"(?s)[Ww]rite\s+`([^`]+)`:\n\n```\w+\n(.*?)```", text)
    unpacked(dict(files), folder)
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("qgrade ")]
    return [qgrade(*command[1:], cwd=folder).stdout for command in commands]
