"""An HTTP server on loopback, and the course that both fake systems keep."""

import email.policy
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

TOKEN = "0123456789abcdef0123456789abcdef"
DUE = 1797638340  # 2026-12-18 23:59 UTC
DAY = 86400
DROP = "drop the connection"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    fields: dict  # of the query and the form
    files: dict  # by field: the name and the content
    raw: bytes  # all of it

    @property
    def label(self):
        return f"{self.method} {self.path} {self.fields.get('wsfunction', '')}"


@dataclass
class Reply:
    body: object = None  # bytes, or what is to be JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        reply = self.server.answer(self._request())
        if reply == DROP:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(body)} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = respond

    def _request(self):
        body, url = self.rfile.read(int(self.headers.get("Content-Length", 0))), urlsplit(self.path)
        fields, files = dict(parse_qsl(url.query)), {}
        kind = self.headers.get("Content-Type", "")
        if kind.startswith("multipart"):
            head = f"Content-Type: {kind}\r\n\r\n".encode()
            for part in BytesParser(policy=email.policy.HTTP).parsebytes(head + body).iter_parts():
                name = part.get_param("name", header="Content-Disposition")
                if part.get_filename():
                    files[name] = part.get_filename(), part.get_payload(decode=True)
                else:
                    fields[name] = part.get_payload(decode=True).decode()
        else:
            fields |= parse_qsl(body.decode(), keep_blank_values=True)
        raw = f"{self.path}\n{self.headers}\n".encode() + body
        return Request(self.command, unquote(url.path), dict(self.headers), fields, files, raw)

    def log_message(self, *_):
        pass


@contextmanager
def serving(answer, tls=None):
    """Yields the address. `answer` turns a Request into a Reply, or into DROP."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer = answer
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@dataclass
class Work:
    id: int
    files: dict
    time: int
    attempt: int = 0
    status: str = "submitted"


class FakeLms:
    """One assignment, out of 20. A test acts as its teacher and students through the methods."""

    def __init__(self):
        self.teams = self.blind = self.workflow = False
        self.people, self.groups, self.group_of = {}, {}, {}
        self.extensions, self.locked = {}, set()
        self.requests, self.writes, self.downloads, self.notified = [], [], [], []
        self.faults, self.clock = [], DUE + 10 * DAY
        self.seen = defaultdict(int)

    def enrol(self, user, name):
        self.people[user] = name

    def group(self, id_, name, users):
        self.teams, self.groups[id_] = True, name
        self.group_of |= dict.fromkeys(users, id_)

    def mates(self, user):
        group = self.group_of.get(user)
        return [u for u in self.people if self.group_of.get(u) == group] if group else [user]

    def fail(self, label, reply, after=0, times=1, done=False):
        """Give `reply` to requests whose label has this text. `done` carries them out first."""
        self.faults.append((label, reply, range(after, after + times), done))

    def tick(self):
        self.clock += 1
        return self.clock

    def answer(self, request):
        self.requests.append(request)
        for number, (label, reply, turns, done) in enumerate(self.faults):
            if label in request.label:
                self.seen[number] += 1
                if self.seen[number] - 1 in turns:
                    if done:
                        self.handle(request)
                    return reply
        return self.handle(request)
