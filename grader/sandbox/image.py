"""Builds the docker sandbox's image on first use."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from docker.credentials import StoreError
from docker.errors import DockerException, ImageNotFound

from grader.options import Building, Progress
from grader.sandbox.engine import ENGINE_ERRORS
from grader.sandbox.failures import Unavailable, last_line
from grader.sandbox.packages import PipFailed, cache_folder, digest, pip, requirements

DOCKERFILE = Path(__file__).with_name("Dockerfile")
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
DEFAULT_BASE = f"python:{PYTHON}-slim"
PACKAGES_FOLDER = "/opt/qgrade"
SECONDS_TO_REACH_REGISTRY = 45  # an engine with no route to it says so sooner
SECONDS_TO_BUILD = 1800
SECONDS_BEFORE_RETRY = 3600
DESCRIBE_PYTHON = (
    "import json, platform, sys;"
    "print(json.dumps([sys.version_info[:2], platform.machine(), platform.libc_ver()[1]]))"
)


def ensure_image(client: Any, extras: Sequence[str], progress: Progress, building: Building) -> str:
    """Build the image if it is missing, and return its tag. Raises Unavailable."""
    own_base = os.environ.get("QGRADE_BASE_IMAGE")
    base = own_base or DEFAULT_BASE
    base_id = _image_id(client, own_base) if own_base else None
    if own_base and not base_id:
        raise Unavailable(f"QGRADE_BASE_IMAGE names {own_base}, which the engine does not have")
    wanted = requirements(extras)
    key = digest(base_id or base, PYTHON, wanted, DOCKERFILE.read_text())
    tag = f"qgrade-sandbox:{key}"
    if _image_id(client, tag):
        return tag
    if building == "never":
        raise Unavailable("its image has not been built")

    from filelock import FileLock

    failure = cache_folder() / f"image-{key}.failed"
    progress("Building the sandbox's image (first use only)", 0, 1)
    with FileLock(failure.with_suffix(".lock")):
        if _image_id(client, tag):  # another process built it meanwhile
            return tag
        if building != "always" and _is_recent(failure):
            raise Unavailable(failure.read_text(encoding="utf-8"))
        try:
            if not _image_id(client, base):
                _pull(client, base)
            _build(client, base, wanted, tag)
        except Unavailable as reason:
            failure.write_text(str(reason), encoding="utf-8")
            raise
    return tag


def _is_recent(path: Path) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime < SECONDS_BEFORE_RETRY


def _image_id(client: Any, name: str) -> str | None:
    try:
        return str(client.api.inspect_image(name)["Id"])
    except ImageNotFound:
        return None


def _pull(client: Any, base: str) -> None:
    try:
        cause = _failure_to_pull(client, base)
    except ENGINE_ERRORS as error:
        cause = getattr(error, "explanation", None) or str(error)
    if cause:
        advice = "set QGRADE_BASE_IMAGE to a local image with python3 and pip"
        raise Unavailable(f"{base} could not be pulled ({last_line(cause)}); {advice}")


def _failure_to_pull(client: Any, base: str) -> str | None:
    # docker-py puts no time limit on a pull, so first ask something that has one.
    usual, client.api.timeout = client.api.timeout, SECONDS_TO_REACH_REGISTRY
    try:
        client.api.inspect_distribution(base)
    except DockerException as error:
        if not isinstance(error.__cause__, StoreError):
            raise
        _forget_credentials(client)
        client.api.inspect_distribution(base)
    finally:
        client.api.timeout = usual
    # A pull that has begun tells of its failure only in its log.
    log = client.api.pull(base, stream=True, decode=True)
    return next((entry["error"] for entry in log if "error" in entry), None)


def _forget_credentials(client: Any) -> None:
    """Stop using the user's credential helper, which may be missing and is not needed here."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        # Not empty, or docker-py would read the user's again.
        config.write_text(json.dumps({"auths": {"qgrade.invalid": {}}}))
        client.api.reload_config(str(config))


def _build(client: Any, base: str, wanted: list[str], tag: str) -> None:
    with tempfile.TemporaryDirectory(prefix="qgrade-image-") as name:
        context = Path(name)
        shutil.copy(DOCKERFILE, context)
        try:
            offline = download_wheels(client, base, wanted, context / "wheels")
            options = ["--no-index", "--find-links /context/wheels"] if offline else []
            (context / "requirements.txt").write_text("\n".join([*options, *wanted]))
            _forget_credentials(client)
            client.images.build(
                path=name,
                tag=tag,
                buildargs={"BASE": base},
                network_mode="none" if offline else None,
                forcerm=True,
                timeout=SECONDS_TO_BUILD,
            )
        except ENGINE_ERRORS as error:
            log = "".join(entry.get("stream", "") for entry in getattr(error, "build_log", ()))
            errors = [line for line in log.splitlines() if "ERROR" in line] or [str(error)]
            raise Unavailable(f"its image could not be built: {last_line(errors[-1])}") from error


def download_wheels(client: Any, base: str, wanted: list[str], folder: Path) -> bool:
    """Download wheels for the image's Python, and return whether that worked.

    The host's pip is used, because it knows the site's mirror. If it fails, the image's own pip has
    to reach an index.
    """
    answer = client.containers.run(
        base,
        ["-c", DESCRIBE_PYTHON],
        entrypoint="python3",
        network_mode="none",
        log_config={"type": "json-file"},  # under most other drivers, docker-py returns no output
        remove=True,
    )
    python, machine, glibc = json.loads(answer)
    if tuple(python) < sys.version_info[:2]:  # code that is valid here would fail there
        raise Unavailable(f"{base} has Python {python[0]}.{python[1]}; it needs {PYTHON} or later")
    newest = int(glibc.split(".")[1]) if glibc else 0
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, newest + 1))]
    target = [f"--python-version={python[0]}.{python[1]}", "--only-binary=:all:"]
    platforms = [f"--platform={tag}_{machine}" for tag in tags]
    try:
        pip("download", "--dest", folder, *target, *platforms, *wanted)
    except PipFailed:
        return False
    return True
