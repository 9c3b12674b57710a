"""Stand-ins for libraries that only show things: plots and progress bars need no install."""

import dis
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any, cast

_ONLY_SHOW = (
    "matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "IPython", "ipywidgets", "imageio",
    "pyvirtualdisplay", "pygame", "tkinter", "turtle", "wandb", "huggingface_hub", "pdb", "ipdb",
)  # fmt: skip
# Other courses' students smooth their plots with these, and were never told that there are none.
MOSTLY_FOR_FIGURES = ("pandas", "scipy")


class Inert:
    """Takes any call, attribute, item or sum, and gives itself."""

    def _itself(self, *arguments: object, **keywords: object) -> "Inert":
        return self

    def _nothing(self, *arguments: object) -> None:
        return None

    __call__ = __getitem__ = __enter__ = __add__ = __sub__ = __mul__ = __truediv__ = _itself
    __setitem__ = __exit__ = _nothing

    def __getattr__(self, name: str) -> "Inert":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __iter__(self) -> Iterator["Inert"]:
        """As many as the caller unpacks, as in `figure, (left, right) = plt.subplots(1, 2)`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        is_unpacked = dis.opname[operation] == "UNPACK_SEQUENCE"
        return iter([self] * count if is_unpacked else [])


class ProgressBar(Inert):
    def __init__(self, iterable: Iterable[Any] = (), *arguments: object, **options: object) -> None:
        self._iterable, self.n = iterable, 0

    def __iter__(self) -> Iterator[Any]:
        return iter(self._iterable)

    write = staticmethod(print)


def stand_ins(
    env: object | None, has_adapter: bool, installed: Sequence[str]
) -> dict[str, ModuleType]:
    """By a library's name. With `env`, that is the one environment which Gymnasium makes."""
    tqdm: Any = Inert()
    tqdm.tqdm = tqdm.tqdm_notebook = ProgressBar
    tqdm.trange = tqdm.tnrange = lambda *bounds, **options: ProgressBar(range(*bounds))
    gym: Any = Inert()
    gym.__version__, gym.Env = "1.0.0", object
    gyms = {"gym": gym, "gymnasium": gym}
    modules = {name: Inert() for name in _ONLY_SHOW} | {"tqdm": tqdm} | gyms
    if has_adapter:
        modules |= {name: Inert() for name in MOSTLY_FOR_FIGURES}
    modules = {name: module for name, module in modules.items() if name.lower() not in installed}
    if env is not None:
        gym.make = lambda *arguments, **options: env
        modules |= gyms  # even where the real one is installed
    return cast(dict[str, ModuleType], modules)
