"""Packs the guest program and its settings into the first bytes that a sandbox reads."""

import marshal
from collections.abc import Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType

import grader.guest
import reference
from grader.guest.supervisor.launch import Setup

PACKAGE = "qgrade_guest"
GUEST = Path(grader.guest.__file__).parent
LOOP = Path(reference.__file__).with_name("loop.py")

# The sandbox's whole environment.
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",  # a set of strings has the same order in every grading
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # each further arena would take 64 MB of the address space
    "MALLOC_TOP_PAD_": str(16 << 20),  # or each reply's memory is given back and faulted in anew
    "MPLBACKEND": "agg",
}

Module = tuple[str, str, bytes]  # file name in the sandbox, source, bytecode


def bundle(setup: Setup, packages: Mapping[str, str]) -> bytes:
    """Return those bytes. `packages` maps each importable package to its `__init__.py`."""
    modules = guest_modules()
    return marshal.dumps(
        {
            "boot": modules[f"{PACKAGE}.boot"][1],
            "main": f"{PACKAGE}.supervisor.warden",
            "modules": modules,
            "magic": MAGIC_NUMBER,
            "packages": dict(packages),
            "setup": setup._asdict(),
        }
    )


@cache
def guest_modules() -> dict[str, Module]:
    modules = {}
    for path in sorted(GUEST.rglob("*.py")):
        inside = PACKAGE / path.relative_to(GUEST)
        name = ".".join(inside.with_suffix("").parts).removesuffix(".__init__")
        modules[name] = module(LOOP if path == GUEST / "loop.py" else path, f"/{inside.as_posix()}")
    return modules


def module(path: Path, file_name: str) -> Module:
    code = SourceFileLoader(path.stem, str(path)).get_code(path.stem)  # uses __pycache__
    assert code
    return file_name, path.read_text(encoding="utf-8"), marshal.dumps(_renamed(code, file_name))


def _renamed(code: CodeType, file_name: str) -> CodeType:
    constants = (_renamed(c, file_name) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=file_name, co_consts=tuple(constants))
