"""Events in the sandbox that may cost points through no fault of the student's.

The guest notes each kind of event and reports it with every reply. If the submission then loses
points, the host holds the mark for review. Only the kind is reported, and the reasons are fixed
texts, so that nothing hidden can reach a student this way.
"""

import io
from traceback import walk_tb

REASONS = {
    "stand-in": "it computes with a value from a library that the grader only stands in for, such "
    "as matplotlib or pandas. To use the real library, add it to the assignment's `packages`.",
    "refused": "the sandbox denied it a file, a process, a thread, the network or more space.",
    "memory": "it reached the sandbox's memory limit.",
    "package": "a package that the assignment provides could not be loaded.",
    "support": "it uses a name that the assignment's own modules in support/ lack.",
    "environment": "it uses a part of Gym or of the environment that the grader does not provide.",
}

noted: set[str] = set()


def note_error(error: BaseException | None) -> None:
    """Note the incidents that an exception, or one that led to it, is a sign of."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if kind := _kind_of(error):
            noted.add(kind)
        error = error.__cause__ or error.__context__


def _kind_of(error: BaseException) -> str | None:
    if isinstance(error, MemoryError):
        return "memory"
    if isinstance(error, OSError) and not isinstance(error, io.UnsupportedOperation):
        return "refused"
    if type(error) is RuntimeError and error.args == ("can't start new thread",):
        return "refused"
    if isinstance(error, AttributeError) and _is_from_gymnasium(error.obj):
        return "environment"
    if isinstance(error, ImportError) and str(error.name).startswith("gymnasium"):
        return "environment"
    if isinstance(error, ImportError) and ".<support>" in str(error.name):
        return "support"
    if isinstance(error, AttributeError) and ".<support>" in _module_of(error.obj):
        return "support"
    frames = [frame for frame, _ in walk_tb(error.__traceback__)]
    in_wrapper = frames and "gymnasium.wrappers" in str(frames[-1].f_globals.get("__name__"))
    return "environment" if in_wrapper else None


def _module_of(value: object) -> str:
    """Return the name of a module, or else of the module that defines the value's class."""
    return str(
        vars(value).get("__name__") if isinstance(value, type(io)) else type(value).__module__
    )


def _is_from_gymnasium(value: object) -> bool:
    """Return whether this is one of Gymnasium's modules, or an environment."""
    if isinstance(value, type(io)):
        return _module_of(value).startswith("gymnasium")
    return any(kind.__module__ == "gymnasium.core" for kind in type(value).__mro__)
