"""The working folder, which is the only place where a student's code can write.

Each guest has one of its own. The worker restores it before each run, the warden ends a worker
that overfills it, and it is deleted with the guest. The worker cannot make links, so every entry
is an ordinary file or folder.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

MOST_ENTRIES = 5000


class WorkingFolder:
    """The worker's view of the folder: the files with which each run starts."""

    def __init__(self, path: str, files: Mapping[str, bytes]) -> None:
        self.path = path
        self._files = files
        self._clean_state: list[tuple[str, int, int]] | None = None

    def restore(self) -> None:
        """Put the folder back as it was before the last run, and make it the current directory."""
        os.chdir(self.path)
        if self._state() == self._clean_state:
            return
        empty(self.path)
        for name, content in self._files.items():
            # One name can be both a file and a folder in a zip. The first one is kept.
            with suppress(OSError):
                Path(name).parent.mkdir(parents=True, exist_ok=True)
                Path(name).write_bytes(content)
        self._clean_state = self._state()

    def _state(self) -> list[tuple[str, int, int]]:
        found = ((entry.path, entry.stat()) for entry in entries(self.path))
        return [(path, status.st_size, status.st_mtime_ns) for path, status in found]


def entries(folder: str) -> Iterator[os.DirEntry[str]]:
    """Yield everything below `folder`, each folder before its contents."""
    waiting = [folder]
    while waiting:
        with suppress(FileNotFoundError), os.scandir(waiting.pop()) as listing:
            for entry in listing:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def empty(folder: str) -> None:
    for entry in reversed(list(entries(folder))):
        remove = os.rmdir if entry.is_dir(follow_symlinks=False) else os.unlink
        remove(entry.path)


def delete(folder: str) -> None:
    """Delete the folder, if it still exists. The worker must have ended."""
    try:
        empty(folder)
        Path(folder).rmdir()
    except FileNotFoundError:
        pass
    except OSError:
        import subprocess

        # Folders may be nested so deeply that their paths are too long for the system.
        with suppress(OSError):
            subprocess.run(["/bin/rm", "-rf", "--", folder], capture_output=True)


def is_overfull(folder: str, most_bytes: int, worker: int) -> bool:
    """Return whether the folder holds too much, counting deleted files that the worker holds."""
    size = _size_of_deleted_files(folder, most_bytes, worker)
    try:
        for count, entry in enumerate(entries(folder), 1):
            with suppress(FileNotFoundError):
                size += entry.stat(follow_symlinks=False).st_size
            if count > MOST_ENTRIES:
                return True
    except NotADirectoryError:  # the worker has just replaced a folder by a file
        pass
    except OSError:  # what cannot be measured could be of any size
        return True
    return size > most_bytes


def _size_of_deleted_files(folder: str, largest_file: int, worker: int) -> int:
    """A deleted file takes space for as long as it is open, or is mapped into memory."""
    sizes = {}  # by inode
    with suppress(OSError):
        maps, prefix = Path(f"/proc/{worker}/maps").read_bytes(), os.fsencode(folder)
        for line in maps.splitlines() if prefix in maps else ():
            if prefix in line and line.endswith(b" (deleted)"):
                sizes[int(line.split()[4])] = largest_file  # its real size cannot be read
        for descriptor in os.scandir(f"/proc/{worker}/fd"):
            with suppress(FileNotFoundError):
                if (status := descriptor.stat()).st_nlink == 0:
                    sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
