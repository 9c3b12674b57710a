"""The examples in docstrings."""

import doctest
from importlib import import_module

import pytest

from tests.support.files import ROOT
from tests.support.sandboxes import needs_native

WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("grader", "reference")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@needs_native
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run_as_written(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted and not failed
