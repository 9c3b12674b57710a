"""Runs a student's agent as machine code, by way of Numba. docs/compiler.md explains how."""

from .engine import CompiledAgent, CompiledRun, compile_agent
from .errors import NotCompilable

__all__ = ["CompiledAgent", "CompiledRun", "NotCompilable", "compile_agent"]
