"""The last step of setup.sh. It caches what every grading needs, and makes qgrade private."""

import compileall
import os
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from grader.gradescope.run import bundled_assignment
from grader.kit.wheel import PACKAGE_FOLDERS
from grader.sandbox.packages import LIBRARIES, installed_extras


def main() -> None:
    # Each grading starts from this image, so bytecode that is not cached now is never cached.
    import_module("grader.gradescope.run")
    specs = [find_spec(name) for name in LIBRARIES]
    libraries = [Path(p) for spec in specs if spec for p in spec.submodule_search_locations or ()]
    for folder in (Path(os.__file__).parent, *libraries, *PACKAGE_FOLDERS):
        skipped = re.compile(re.escape(str(folder)) + r"(/.*)?/(tests?|site-packages)/")
        compileall.compile_dir(folder, rx=skipped, quiet=2)
    installed_extras(bundled_assignment().settings.packages)
    for folder in PACKAGE_FOLDERS:
        folder.chmod(0o700)


if __name__ == "__main__":
    main()
