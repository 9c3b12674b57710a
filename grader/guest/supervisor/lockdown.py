"""Permanently drops the worker's rights, before any student code arrives."""

import ctypes
import os
import signal
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .launch import Setup

THREAD_STACK = 8 << 20
OPEN_FILES = 64
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS = 1, 4, 38
SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC = 1, 1
SYSTEM_FILES = ("/dev/null", "/dev/urandom", "/etc/ld.so.cache", "/proc/cpuinfo")


def before_threads(setup: Setup, packages: list[str]) -> None:
    """Set the limits, the user and the file rules. `packages` are the paths of readable modules.

    Landlock binds only the calling thread and those that it starts, so this must come first.
    """
    if sys.platform != "linux":
        return
    import resource

    # When memory runs out, the kernel is to kill this process and not the grader.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    for limit, wanted in (
        (resource.RLIMIT_AS, (setup.memory_mb << 20) + setup.threads * THREAD_STACK),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        (resource.RLIMIT_FSIZE, setup.folder_mb << 20),
        (resource.RLIMIT_CORE, 1),  # unlike 0, this also keeps a dump from a crash reporter
    ):
        most = resource.getrlimit(limit)[1]
        value = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
        resource.setrlimit(limit, (value, value))
    if setup.landlock:
        _restrict_files([*packages, *setup.folders], setup.working_folder)
    if setup.user is not None:
        os.setgroups([])
        os.setgid(setup.user)
        os.setuid(setup.user)
        for path in (str(Path(os.__file__).parent), *packages, *setup.folders):
            os.close(os.open(path, os.O_RDONLY))  # if this user cannot read it, that is our failure
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # last, since a change of user clears it


def after_threads(setup: Setup) -> None:
    """Filter the system calls of all threads. After this, no thread or process can be started."""
    if setup.seccomp is None:
        return
    machine, number, program = setup.seccomp
    if machine != os.uname().machine:
        raise OSError(f"the system call filter is for {machine}, not {os.uname().machine}")
    instructions = ctypes.create_string_buffer(program)
    sock_fprog = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    _call("syscall", number, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, sock_fprog)


def prctl(option: int, value: int) -> None:
    _call("prctl", option, value, 0, 0, 0)


def _call(function: str, *arguments: int | bytes) -> None:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    if ctypes.CDLL(None, use_errno=True)[function](*words) != 0:
        raise OSError(ctypes.get_errno(), f"{function}({arguments[0]!r}, ...) failed")


def _restrict_files(packages: list[str], working_folder: str) -> None:
    """Allow reading Python, the packages and shared libraries, and writing the working folder."""
    from landlock import FSAccess, Ruleset

    rules = Ruleset()
    writing = FSAccess.all_file() & (FSAccess.WRITE_FILE | FSAccess.TRUNCATE)
    special = FSAccess.MAKE_CHAR | FSAccess.MAKE_BLOCK | FSAccess.MAKE_FIFO | FSAccess.MAKE_SOCK
    ordinary = FSAccess.all_dir() & ~special & ~FSAccess.MAKE_SYM
    rules.allow(working_folder, rules=ordinary | writing | FSAccess.READ_FILE)
    rules.allow(os.devnull, rules=writing)
    package_folders = [path for path in packages if Path(path).is_dir()]
    standard = [path for path in sys.path if Path(path).is_dir() and path not in package_folders]
    rules.allow(*standard, *package_folders, rules=FSAccess.READ_DIR)
    # A rule covers all below it, and qgrade itself may be installed inside the standard library's
    # folder. So that folder is opened entry by entry.
    modules = [
        entry.path
        for folder in standard
        for entry in os.scandir(folder)
        if entry.name not in ("site-packages", "dist-packages")
    ]
    vendored = [f"{folder}.libs" for folder in package_folders]  # where wheels keep libraries
    for path in (*modules, *packages, *vendored, *_shared_libraries(), *SYSTEM_FILES):
        with suppress(FileNotFoundError, PermissionError):
            rules.allow(path, rules=FSAccess.READ_FILE)
    rules.apply()


def _shared_libraries() -> Iterator[str]:
    """Yield the shared libraries in the folders of those that are loaded so far."""
    maps = Path("/proc/self/maps").read_text().splitlines()
    loaded = {line.split(maxsplit=5)[-1] for line in maps if ".so" in line}
    for folder in filter(Path.is_dir, {Path(path).parent for path in loaded}):
        for entry in os.scandir(folder):
            if ".so" in entry.name and entry.is_file(follow_symlinks=False):
                yield entry.path
