"""The libraries that a student's code can import.

Gymnasium and tqdm are the real packages, and are imported only when the code asks for them.
Libraries that only draw are replaced by a stand-in, since drawing is slow and is never graded.
"""

import builtins
import dis
import os
import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partialmethod
from typing import Any

import numpy as np

from ..wire import incidents

_FOR_DRAWING = (
    "matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython", "ipywidgets", "imageio",
    "pyvirtualdisplay", "pygame", "tkinter", "turtle", "wandb", "huggingface_hub", "pdb", "ipdb",
)  # fmt: skip
# Other courses' students smooth their plots with these, and were never told that there are none.
_MOSTLY_FOR_DRAWING = ("pandas", "scipy")
_DRAWING_WRAPPERS = ("RecordVideo", "HumanRendering", "RenderCollection", "Monitor")
_REMOVED_FROM_NUMPY = {
    "int": int, "float": float, "float_": np.float64, "product": np.prod,
    "Inf": np.inf, "infty": np.inf, "Infinity": np.inf, "NINF": -np.inf, "NaN": np.nan,
}  # fmt: skip
_sample = random.sample


def _as_a_value(result: object) -> Callable[..., Any]:
    """Make a method for an operation whose result could steer the student's code."""

    def method(*_: object) -> object:
        incidents.noted.add("stand-in")
        return result

    return method


class StandIn:
    """Accepts any call, attribute, item or arithmetic, and returns itself.

    Using it as a number, a condition or a collection works too, but is noted as an incident.
    """

    def _itself(self, *arguments: object, **keywords: object) -> "StandIn":
        return self

    def _nothing(self, *arguments: object) -> None:
        return None

    __call__ = __getitem__ = __enter__ = __neg__ = __abs__ = __round__ = __pow__ = _itself
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = _itself
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _itself
    __setitem__ = __exit__ = _nothing
    __array_ufunc__ = None  # so that arithmetic with an array is left to the methods above
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _as_a_value(False)
    __bool__, __index__, __float__ = _as_a_value(True), _as_a_value(0), _as_a_value(0.0)
    __len__ = _as_a_value(0)
    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> "StandIn":
        if name == "__version__":
            return self
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __format__(self, specification: str) -> str:
        return ""

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return ()

    def __iter__(self) -> Iterator["StandIn"]:
        """Yield as many as the caller unpacks, as in `figure, axes = plt.subplots()`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        if dis.opname[operation] == "UNPACK_SEQUENCE":
            return iter([self] * count)
        incidents.noted.add("stand-in")
        return iter([])


class Libraries:
    """Imports libraries for one load of a submission."""

    def __init__(
        self, installed: Sequence[str], for_a_course: bool, make_env: Callable[[], Any] | None
    ) -> None:
        """`installed` names the assignment's packages. `gym.make` calls `make_env`, if given."""
        drawing = _FOR_DRAWING + _MOSTLY_FOR_DRAWING if for_a_course else _FOR_DRAWING
        self._stand_ins = {name for name in drawing if name.lower() not in installed}
        self._installed, self._make_env = installed, make_env

    def load(self, name: str, fromlist: Sequence[str]) -> Any:
        """Return what `__import__` would."""
        top, dot, rest = name.partition(".")
        if top in self._stand_ins:
            return StandIn()
        if top == "gym" and (self._make_env or top not in self._installed):
            top = "gymnasium"
        try:
            if top == "tqdm":
                _set_up_tqdm()
            elif top == "gymnasium":
                self._set_up_gymnasium()
            return builtins.__import__(top + dot + rest, None, None, fromlist)
        except Exception as error:
            is_absent = isinstance(error, ModuleNotFoundError) and error.name in (top, name)
            if top.lower() in self._installed or not is_absent:
                incidents.noted.add("package")
            raise

    def _set_up_gymnasium(self) -> None:
        gymnasium: Any = __import__("gymnasium")
        make, make_env = gymnasium.envs.registration.make, self._make_env
        gymnasium.make = (lambda *arguments, **options: make_env()) if make_env else make
        gymnasium.envs.make = gymnasium.make
        registry = _Registry(gymnasium.registry)
        gymnasium.registry = gymnasium.envs.registry = registry
        gymnasium.envs.registration.registry = registry
        for name in _DRAWING_WRAPPERS:
            setattr(gymnasium.wrappers, name, _not_wrapped)


class _Registry(dict[str, Any]):
    """Gymnasium's registry of environments, which also answers as Gym's did."""

    all, env_specs = dict.values, property(dict)


def _not_wrapped(env: object, *arguments: object, **options: object) -> object:
    return env


@cache
def _set_up_tqdm() -> None:
    """Make its bars work with no terminal, notebook, thread or second process."""
    tqdm: Any = __import__("tqdm")
    bar = tqdm.tqdm
    bar.monitor_interval = 0
    bar.set_lock(threading.RLock())
    # Bars would otherwise crowd out what the student printed, under `qgrade check`.
    bar.__init__ = partialmethod(bar.__init__, file=open(os.devnull, "w"))  # noqa: SIM115, PTH123
    for name in ("notebook", "auto", "autonotebook", "gui", "tk"):
        sys.modules[f"tqdm.{name}"] = tqdm
        setattr(tqdm, name, tqdm)
    tqdm.tqdm_notebook, tqdm.tnrange = bar, tqdm.trange


def restore_removed_names(source: str) -> None:
    """Bring back what older homework expects of Python and NumPy."""
    vars(np).update(_REMOVED_FROM_NUMPY)
    if "sample" in source:  # only then, since the compiler knows the real one alone
        random.sample = _sample_of_any


def _sample_of_any(population: Any, k: int, **options: Any) -> list[Any]:
    """Until Python 3.11, the population could be a set."""
    items = population if isinstance(population, Sequence) else tuple(population)
    return _sample(items, k, **options)
