"""Operations that Python's syntax has but `operator` lacks. The library gives them their rules."""

from typing import Any


class Form:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.__name__} exists only in compiled code")


at = Form("item")  # (sequence, index known to be in range)
attempt = Form("try")  # (closure, classes by handler) -> (handler's number or -1, result)
closure = Form("lambda")  # (function, *captured)
exact_round = Form("round")  # (number, ndigits), of a Python float
compensated_sum = Form("sum")  # (iterable, start), of Python's floats from 3.12 on
construct = Form("class")  # (class, *arguments)
fail = Form("raise")  # (class)
fixed_item = Form("getitem")  # (container, constant index)
give_up = Form("raise")  # (the NotCompilable that replaces a switched line)
inherited = Form("super")  # (class name, self, attribute name)
member = Form("in")  # (item, container)
new_dict = Form("dict")  # (origin)
new_list = Form("list")  # (origin, *items)
new_set = Form("set")  # (origin)
new_tuple = Form("tuple")  # (*items)
result = Form("try")  # (what `attempt` gave)
sequence = Form("iter")  # (iterable) -> something with a length and `at`
unpack = Form("unpack")  # (iterable, count, whether more are allowed)
with_item = Form("setitem")  # (dict, key, value) -> the dict
