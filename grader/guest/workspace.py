"""A submission inside the sandbox: its parsed source, its working folder and its current load."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .loading.imports import ADAPTER, SUPPORT
from .loading.libraries import restore_removed_names
from .loading.loader import Loader, LoadOptions
from .loading.modules import Modules
from .loading.statements import Source
from .play.seeding import seed_everything, take_over_entropy
from .supervisor.folder import WorkingFolder
from .wire.message import Message


class Workspace:
    def __init__(self, request: Message, folder: str, alive: Callable[[], None]) -> None:
        """`request` holds the student's `files`, the assignment's `given` ones, and data files."""
        fields = request.fields
        self.source = Source(fields["files"] | fields["given"], fields["broken_cells"], alive)
        self._alive, self._common = alive, fields["options"]
        self._modules: Modules | None = None
        self._loaders: dict[str, Loader] = {}
        code = {
            key.removeprefix(f"{SUPPORT}/"): text.encode()
            for key, text in self.source.texts.items()
            if key != ADAPTER
        }
        data = {name: content.tobytes() for name, content in request.arrays.items()}
        self._folder = WorkingFolder(folder, data | code)
        take_over_entropy()
        np.seterr(all="ignore")  # a runaway table would otherwise format a warning at every step
        if self._common["for_a_course"]:
            restore_removed_names("".join(fields["files"].values()))

    def loader(self, options: Mapping[str, Any]) -> Loader:
        """Return the loader for these options. It remembers which statements have worked."""
        if (key := repr(options)) not in self._loaders:
            self._loaders[key] = Loader(
                self.source, LoadOptions(**self._common, **options), self._alive
            )
        return self._loaders[key]

    def begin_run(self, loader: Loader, seed: int, make_env: Callable[[], Any] | None) -> Modules:
        """Discard the last run's modules and files, and return the modules of a new load."""
        if self._modules:
            self._modules.uninstall()
        self._folder.restore()
        self.source.ignores_errors_in_logs = False
        seed_everything(seed, 0)
        self._modules = loader.fresh_modules(make_env)
        self._modules.install()
        return self._modules
