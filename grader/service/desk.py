"""What the pages and the marking routes work on: the service's uploads, or one output folder."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

from grader.intake.archive import Member
from grader.service.marksheet import Marksheet
from grader.service.uploads import Folder, Upload


class Busy(Exception):
    """Says what must finish before the request can be carried out."""


class Desk(ABC):
    uploads: dict[str, Upload]  # by id, the oldest first

    @property
    def is_full(self) -> bool:
        return False

    @abstractmethod
    def token(self) -> str: ...

    @abstractmethod
    def folder(self, upload: Upload) -> Folder: ...

    @abstractmethod
    def files(self, upload: Upload, name: str) -> AbstractContextManager[dict[str, Member]]:
        """What the student `name` handed in, by path."""

    @abstractmethod
    def marking(self, upload: Upload) -> AbstractContextManager[Marksheet]:
        """One person's turn to change marks. Raises Busy."""

    def exported(self, upload: Upload) -> Upload:
        """The upload, once its result agrees with its overrides."""
        return upload
