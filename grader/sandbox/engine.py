"""What docker-py raises when it cannot talk to the engine."""

import sys

from docker.errors import DockerException

ENGINE_ERRORS: tuple[type[Exception], ...] = (DockerException, OSError)  # also those of `requests`
if sys.platform == "win32":
    import pywintypes

    ENGINE_ERRORS += (pywintypes.error,)  # of the named pipe
