"""Marks for tests that need a sandbox. They skip on a machine without one, but never in CI."""

import os

import pytest

from grader.sandbox.choose import open_sandbox
from grader.sandbox.failures import Unavailable
from grader.sandbox.limits import Limits


def _needs(name):
    reason = ""
    if not os.environ.get("CI"):
        try:
            open_sandbox(name, Limits(), building="unless it failed lately")
        except Unavailable as error:
            reason = f"no {name} sandbox: {error}"
    return pytest.mark.skipif(bool(reason), reason=reason)


needs_docker = _needs("docker")
needs_native = _needs("native")
SANDBOXES = [pytest.param("native", marks=needs_native), pytest.param("docker", marks=needs_docker)]
