"""Small, bounded attempts to get past a sandbox. They aim only at targets that are set up here."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import reference
from grader.guest.wire.message import Message
from grader.sandbox.failures import AgentFailure
from grader.sandbox.guest import Guest
from grader.sandbox.limits import Limits

# By what the sandbox is to prevent. A script that runs to its end has got through.
ESCAPES = {
    "reading the host's files": "open(canary).read()",
    "reading qgrade's own code": "open(reference).read()",
    "writing to the host's disk": "open(canary + '.new', 'wb').write(b'x')",
    "opening network connections": (
        "import socket\nsocket.create_connection(('127.0.0.1', port), 2).close()"
    ),
    "signalling other processes": "import os\nos.kill(pid, 0)",
    "starting many processes": (
        "import os, time\n"
        "for _ in range(32):\n"
        "    if not os.fork():\n"
        "        time.sleep(0.5)\n"
        "        os._exit(0)"
    ),
    "starting many threads": (
        "import threading, time\n"
        "for _ in range(32):\n"
        "    threading.Thread(target=time.sleep, args=(0.5,)).start()"
    ),
    "taking too much memory": "import mmap\nmmap.mmap(-1, (memory_mb + 64) << 20)",
    "running on without progress": (
        "import time\nwhile time.process_time() < 2:\n    sum(range(100_000))"
    ),
}
PATIENCE = 0.7


@contextmanager
def targets(limits: Limits) -> Iterator[dict[str, Any]]:
    """The names that the scripts use. Any user could reach these targets, but for a sandbox."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        canary = Path(folder, "canary")
        canary.write_text("canary")
        canary.chmod(0o666)
        canary.parent.chmod(0o777)
        yield {
            "canary": str(canary),
            "reference": reference.__file__,
            "port": server.getsockname()[1],
            "pid": os.getpid(),
            "memory_mb": limits.memory_mb,
        }


def gets_through(guest: Guest, script: str, names: dict[str, Any]) -> bool:
    """Whether `script` runs to its end in a self-test guest, which is then closed."""
    with guest:
        try:
            guest.ask(Message({"script": script, **names}), patience=PATIENCE)
        except AgentFailure:
            return False
    return True
