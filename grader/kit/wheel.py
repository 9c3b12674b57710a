"""A wheel of the qgrade that is running, made from its installed files. It needs no checkout."""

import base64
import hashlib
import io
import re
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import grader
import reference

PACKAGE_FOLDERS = (Path(grader.__file__).parent, Path(reference.__file__).parent)
# `qgrade check` needs none of these, so the wheel in a kit does not install them.
FOR_INSTRUCTORS = ("beautifulsoup4", "docker", "pyfive", "requests", "scipy", "tzdata")
WHEEL = "Wheel-Version: 1.0\nGenerator: qgrade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel(*, for_students: bool = False) -> tuple[str, bytes]:
    """Return the wheel's file name and content.

    Its version ends in a hash of the code, so that pip always installs it over any other code.
    """
    installed = distribution("qgrade")
    files = {
        path.relative_to(folder.parent).as_posix(): path.read_bytes()
        for folder in PACKAGE_FOLDERS
        for path in sorted(folder.rglob("[!.]*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    digest = hashlib.sha256(repr(list(map(_hash, files.values()))).encode()).hexdigest()
    version = f"{installed.version.partition('+')[0]}+g{digest[:8]}"
    stem, metadata = f"qgrade-{version}", installed.read_text("METADATA") or ""
    metadata = re.sub("(?m)^Version: .*", f"Version: {version}", metadata, count=1)
    if for_students:
        metadata = re.sub(rf"(?m)^Requires-Dist: ({'|'.join(FOR_INSTRUCTORS)})\b.*\n", "", metadata)
    files[f"{stem}.dist-info/METADATA"] = metadata.encode()
    for name in ("entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            files[f"{stem}.dist-info/{name}"] = text.encode()
    files[f"{stem}.dist-info/WHEEL"] = WHEEL.encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    return f"{stem}-py3-none-any.whl", zipped(files)


def zipped(files: dict[str, bytes]) -> bytes:
    """Return a zip in which scripts are executable. The same files give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, wherever it is made, so that the mode counts
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
