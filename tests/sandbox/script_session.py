"""Takes the place of the guest's session: a request is a script, and the reply its `result`."""

from .message import Message, Misuse


class Session:
    def __init__(self, alive):
        self.files = {"agent.py", "aidé.py"}
        self.names = {"alive": alive, "Misuse": Misuse}

    def handle(self, request):
        names = self.names | {"arrays": dict(request.arrays), "result": None} | request.fields
        exec(compile(request.fields["script"], request.fields["file"], "exec"), names)
        return Message({"result": names["result"]}, names["arrays"])
