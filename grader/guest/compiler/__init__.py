"""Runs a student's agent as machine code, by way of Numba. docs/contributing.md explains how.

Where this cannot be imported, the error is the report's reason why the agent was interpreted.
"""

import numba

# Older ones have an LLVM without opaque pointers.
if numba.version_info.short < (0, 62):
    raise ImportError(f"the compiler needs Numba 0.62 or later, and this is {numba.__version__}")

from .engine import CompiledAgent, CompiledRun, compile_agent
from .errors import NotCompilable

__all__ = ["CompiledAgent", "CompiledRun", "NotCompilable", "compile_agent"]
