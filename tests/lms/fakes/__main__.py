"""`python -m tests.lms.fakes SYSTEM FOLDER` serves a class that has handed in FOLDER's files.

It prints its address and token. Then, for each line of input, it prints how many requests,
downloads and writes it has had.
"""

import sys
from pathlib import Path

from tests.lms.fakes.canvas import FakeCanvas
from tests.lms.fakes.moodle import FakeMoodle
from tests.lms.fakes.server import TOKEN

with {"canvas": FakeCanvas, "moodle": FakeMoodle}[sys.argv[1]]().running() as lms:
    for path in Path(sys.argv[2]).iterdir():
        lms.enrol(int(path.stem), "Ann Student")
        lms.hand_in(int(path.stem), {"agent.py": path.read_bytes()})
    print(lms.address, TOKEN, flush=True)
    for _ in sys.stdin:
        print(len(lms.requests), len(lms.downloads), len(lms.writes), flush=True)
        lms.requests, lms.downloads, lms.writes = [], [], []
