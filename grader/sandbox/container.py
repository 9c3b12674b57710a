"""The `docker` sandbox, which runs each guest in a container without any of the host's files."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import docker
from docker.errors import DockerException

from grader.guest.supervisor.folder import MOST_ENTRIES
from grader.guest.supervisor.launch import ARGUMENTS, Setup
from grader.options import Building, Progress, SandboxName
from grader.sandbox.bundle import ENVIRONMENT, bundle
from grader.sandbox.engine import ENGINE_ERRORS, Attachment
from grader.sandbox.failures import SandboxError, Unavailable, last_line
from grader.sandbox.guest import Guest
from grader.sandbox.image import PACKAGES_FOLDER, ensure_image
from grader.sandbox.limits import Limits
from grader.sandbox.syscalls import syscall_filter

LABEL = "qgrade=guest"
WORKING_FOLDER = "/submission"
SECONDS_TO_ANSWER = 5
SECONDS_FOR_A_CALL = 120
SECONDS_UNTIL_ABANDONED = 600
# Beyond the worker's own: the warden's memory, with a largest frame, and both processes' threads.
WARDEN_MEMORY_MB = 192
OTHER_THREADS = 16
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}


class DockerSandbox:
    name: SandboxName = "docker"

    def __init__(
        self,
        limits: Limits,
        packages: Sequence[str],
        progress: Progress,
        building: Building,
        most_printed: int,
    ) -> None:
        self._limits = limits
        seconds = SECONDS_TO_ANSWER * (6 if building == "always" else 1)
        try:
            self.client = docker.from_env(timeout=seconds)
            engine = self.client.version()
        except ENGINE_ERRORS as error:
            denied = "Permission denied" in str(error)
            advice = (
                "add this user to the docker group" if denied else "install Docker and start it"
            )
            raise Unavailable(f"no engine answers; {advice}") from error
        if engine["Os"] != "linux":
            raise Unavailable("the engine runs Windows containers; switch it to Linux containers")
        self.client.api.timeout = SECONDS_FOR_A_CALL
        try:
            self.image = ensure_image(self.client, packages, progress, building)
            self._remove_abandoned()
        except ENGINE_ERRORS as error:
            raise Unavailable(f"the engine failed: {last_line(str(error))}") from error
        self._setup = Setup(
            0,
            limits.memory_mb,
            limits.folder_mb,
            [PACKAGES_FOLDER],
            WORKING_FOLDER,
            most_printed=most_printed,
            seccomp=_filter_for(engine),
        )

    def start(self, threads: int, session: str = "session") -> Guest:
        return self._start(self._setup._replace(threads=threads, session=session), {})

    def start_bare(self, **host_config: object) -> Guest:
        """Start a self-test guest without the system call filter, to test the container alone."""
        return self._start(self._setup._replace(session="selftest", seccomp=None), host_config)

    def _start(self, setup: Setup, changes: dict[str, object]) -> Guest:
        program = bundle(setup, {})
        link = ContainerLink(
            self.client.api, self.image, self._host_config(setup.threads) | changes
        )
        return Guest(link, program, setup.threads, self._limits.deadline_seconds)

    def _host_config(self, threads: int) -> dict[str, Any]:
        folder_mb = self._limits.folder_mb
        memory = (self._limits.memory_mb + WARDEN_MEMORY_MB + folder_mb) << 20
        return {
            "network_mode": "none",
            "ipc_mode": "none",  # no /dev/shm
            "read_only": True,
            "tmpfs": {
                WORKING_FOLDER: f"size={folder_mb}m,nr_inodes={MOST_ENTRIES},mode=1777",
                "/dev/mqueue": "ro",  # the engine's own mount there is writable
            },
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "log_config": {"type": "none"},
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": threads + OTHER_THREADS,
            "cpu_period": 100_000,
            "cpu_quota": 100_000 * (threads + 1),
            "init": False,  # the warden is process 1, which nothing inside can kill
            "auto_remove": True,
        }

    def _remove_abandoned(self) -> None:
        """Remove the containers whose host was killed before it could start them."""
        never_started = {"label": LABEL, "status": "created"}
        for container in self.client.api.containers(all=True, filters=never_started):
            if time.time() - container["Created"] > SECONDS_UNTIL_ABANDONED:
                with suppress(DockerException):
                    self.client.api.remove_container(container["Id"])


def _filter_for(engine: dict[str, Any]) -> tuple[str, int, bytes] | None:
    """Return the native sandbox's system call filter, if this host can make one for the engine."""
    with suppress(Unavailable):
        if syscall_filter()[0] == MACHINES.get(engine["Arch"]):
            return syscall_filter()
    return None


class ContainerLink:
    def __init__(self, api: Any, image: str, host_config: dict[str, Any]) -> None:
        self._api = api
        self._stream: Attachment | None = None
        self.id: str | None = None
        try:
            self._start(image, host_config)
        except BaseException as error:
            self.destroy()
            self.release()
            if isinstance(error, ENGINE_ERRORS):
                raise SandboxError(f"No container started: {last_line(str(error))}") from error
            raise

    def _start(self, image: str, host_config: dict[str, Any]) -> None:
        # Open and not detached makes it StdinOnce: stdin ends when this process does.
        self.id = self._api.create_container(
            image,
            list(ARGUMENTS),
            entrypoint=["python3"],
            stdin_open=True,
            detach=False,
            environment=ENVIRONMENT,
            working_dir="/",
            labels=dict([LABEL.split("=")]),
            network_disabled=True,  # the engine then leaves its empty namespace as it is
            use_config_proxy=False,  # proxy URLs can hold passwords
            host_config=self._api.create_host_config(**host_config),
        )["Id"]
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._stream = Attachment(self._api.attach_socket(self.id, params=streams))
        self.source: Any = self._stream
        self.sink: Any = self._stream
        self._api.start(self.id)

    def destroy(self) -> None:
        if self._stream:
            self._stream.shut_down()
        if self.id:
            try:
                self._api.remove_container(self.id, force=True)
            except ENGINE_ERRORS:  # it is removing itself, or is gone
                with suppress(*ENGINE_ERRORS):
                    self._api.wait(self.id, timeout=SECONDS_TO_ANSWER, condition="removed")

    def release(self) -> str:
        return self._stream.close() if self._stream else ""
