"""The first code to run in a sandbox. It makes the guest importable from the host's bundle.

Its text is run with `bundle` as a global. The guest is never on the sandbox's disk, so no image or
cache can hold a stale copy, and the host's own packages need not be readable.
"""

import gc
import marshal
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import MAGIC_NUMBER, spec_from_file_location
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Importer:
    """Finds the guest's modules, and the few installed packages that the host named."""

    def __init__(self, bundle: "dict[str, Any]") -> None:
        self._modules = bundle["modules"]  # name: (file name, source, bytecode)
        self._packages = bundle["packages"]  # name: its __init__.py
        self._bytecode_fits = bundle["magic"] == MAGIC_NUMBER

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self._packages:
            return spec_from_file_location(name, self._packages[name])
        if name not in self._modules:
            return None
        file = self._modules[name][0]
        spec = ModuleSpec(name, self, origin=file, is_package=file.endswith("/__init__.py"))  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file, source, bytecode = self._modules[module.__name__]
        code = marshal.loads(bytecode) if self._bytecode_fits else compile(source, file, "exec")
        exec(code, vars(module))

    def get_source(self, name: str) -> str:
        return str(self._modules[name][1])


if __name__ == "__main__":
    gc.disable()  # imports make little garbage; the worker turns it on again
    received = globals().pop("bundle")
    sys.meta_path.insert(0, Importer(received))
    sys.path += received["setup"]["folders"]
    import_module(received["main"]).main(received)
