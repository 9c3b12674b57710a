"""A session that runs a request's script as if it were a student's. It tries the sandbox itself."""

from collections.abc import Callable

from ..wire.message import Message, Misuse


class Session:
    """The script sees the request's fields and `arrays`. Its `result` and `arrays` come back."""

    def __init__(self, alive: Callable[[], None], working_folder: str) -> None:
        self.files: set[str] = set()
        self._names = {"alive": alive, "Misuse": Misuse, "result": None}

    def handle(self, request: Message) -> Message:
        file = request.fields.get("file", "agent.py")
        self.files.add(file)
        names = {**self._names, **request.fields, "arrays": dict(request.arrays)}
        exec(compile(request.fields["script"], file, "exec"), names)
        return Message({"result": names["result"]}, names["arrays"])
