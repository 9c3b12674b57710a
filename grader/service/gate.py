"""What a request must pass before its body is read: the token, its size and the queue's limit."""

import hmac
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "qgrade_token"
# Any path that is not here needs the token, so a new route is closed until someone opens it.
PUBLIC = frozenset({"/login", "/health", "/openapi.json", "/service.js"})
PUBLIC_BYTES = 4096
QUEUE_FULL = 429, "The queue is full. Try again shortly.", {"Retry-After": "30"}
HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


def is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


class Gate:
    def __init__(self, app: ASGIApp, token: str, max_bytes: int, full: Callable[[], bool]) -> None:
        self._app, self._token, self._max_bytes, self._full = app, token, max_bytes, full

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request, received = Request(scope), 0
        public = scope["path"] in PUBLIC
        limit = PUBLIC_BYTES if public else self._max_bytes
        too_large = f"The request is larger than the limit of {limit / 10**6:g} MB."

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:  # a chunked body declares no length
                raise HTTPException(413, too_large)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        app = self._app
        declared = request.headers.get("content-length", "")
        if not public and (denial := self._denial(request)):
            app = denial
        elif declared.isdecimal() and int(declared) > limit:
            app = refusal(413, too_large)
        elif not public and request.method == "POST" and self._full():
            app = refusal(*QUEUE_FULL)
        await app(scope, counted, with_headers)

    def _denial(self, request: Request) -> Response | None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and is_token(given.strip(), self._token):
            return None
        # A page on another port gets the cookie sent too, but it cannot add a header of its own.
        own_page = request.method == "GET" or "x-qgrade-page" in request.headers
        if own_page and is_token(request.cookies.get(COOKIE, ""), self._token):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            return RedirectResponse("/login", 303)
        detail = "Send the header `Authorization: Bearer` with the service's token."
        return refusal(401, detail, {"WWW-Authenticate": "Bearer"})
