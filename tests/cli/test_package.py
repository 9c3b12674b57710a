"""What students install."""

import subprocess
import sys
import tarfile
import zipfile

from grader.batch.copies import SAMPLES, digest_of, passages_of
from tests.support.files import ROOT


def test_neither_the_wheel_nor_the_source_package_holds_a_sample(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        contents = [wheel.read(name) for name in wheel.namelist()]
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as source:
        contents += [source.extractfile(member).read() for member in source if member.isfile()]
    assert len(contents) > 400
    assert not any(b"def epsilon(k):\n    return np.exp(" in content for content in contents)


def test_the_digests_are_those_of_the_samples():
    samples = (ROOT / "submissions").glob("*/agent.py")
    digests = {digest_of(passages_of([path.read_text()])): path.parent.name for path in samples}
    assert digests == SAMPLES
