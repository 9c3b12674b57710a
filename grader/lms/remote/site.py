"""HTTP requests to one LMS, with timeouts and retries.

Every request goes through `Site`, which makes sure that the token reaches no other host.
"""

import ipaddress
import time
from collections.abc import Callable
from functools import cache, reduce
from operator import getitem
from typing import Any, TypeVar, cast
from urllib.parse import unquote, urljoin, urlsplit

import requests
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from grader.intake.archive import MB
from grader.lms.remote.interface import LmsError, RemoteFile
from grader.report.escaping import one_line

T = TypeVar("T")

TIMEOUT_SECONDS = (15, 300)  # to connect, and to answer: Moodle lists a class in one reply
THROTTLED_PAUSES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)  # Canvas refills a quota in a minute
FAILED_PAUSES = (0.5, 2.0, 4.0)
MAX_REDIRECTS = 5
_DROPPED = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class _Throttled(Exception):
    """The request was not carried out, so even a write may be repeated."""


class Site:
    def __init__(self, root: str, token: str) -> None:
        self.root, self.token = root, token
        self._host = urlsplit(root).netloc
        self._session = requests.Session()
        self._session.auth = lambda request: request  # or ~/.netrc would replace the token

    def close(self) -> None:
        self._session.close()

    def call(self, method: str, url: str, repeatable: bool, **options: Any) -> requests.Response:
        """Make an API call. It carries the token, so it follows no redirect.

        `repeatable` says that the call changes nothing, and may be retried if it gets no answer.
        """

        def send() -> requests.Response:
            if not self._is_own_host(url):
                raise self.error(f"the token is not sent to {_origin(url)}")
            response = self._send(method, url, **options)
            if response.is_redirect:
                raise self.error(
                    f"it redirects to {_origin(_location(response))}, where the token does not "
                    "follow. Give the URL that your browser shows on the assignment's page."
                )
            return response

        return self._retry(send, repeatable)

    def download(self, file: RemoteFile, token_in_form: bool = False) -> bytes:
        """Fetch a file and check its size: Moodle answers a bad token with status 200."""

        def fetch() -> bytes:
            if token_in_form and self._is_own_host(file.url):
                first = self._send("POST", file.url, data={"token": self.token}, stream=True)
            else:
                first = self._get_file(file.url)
            content = bytearray()
            with self._follow(first) as response:
                if response.status_code != 200:
                    raise self.error(f"{file.path} gave HTTP status {response.status_code}")
                for block in response.iter_content(MB):
                    content += block
                    if len(content) > file.size:
                        break
            if len(content) != file.size:
                raise self.error(f"{file.path} did not come with its {file.size:,} bytes")
            return bytes(content)

        return self._retry(fetch, repeatable=True)

    def upload(self, url: str, fields: dict[str, Any], name: str, content: bytes) -> bytes:
        """Upload a file to the LMS's storage, without the token, and return the last reply."""

        def send() -> bytes:
            first = self._send("POST", url, data=fields, files={"file": (name, content)})
            response = self._follow(first)
            if response.status_code == 201 and "Location" in response.headers:
                response = self._follow(self._get_file(_location(response)))
            if not response.ok:
                raise self.error(f"the upload of {name} gave HTTP status {response.status_code}")
            return response.content

        return self._retry(send, repeatable=False)

    def parse(self, reply: Any, shape: type[T], *path: str) -> T:
        """Validate the part at `path` of a JSON reply, which is bytes or is already decoded."""
        try:
            decoded = from_json(reply) if isinstance(reply, bytes) else reply
            return cast(T, _adapter(shape).validate_python(reduce(getitem, path, decoded)))
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'reply'}: {first['msg']}"
        except (ValueError, LookupError, TypeError) as error:
            problem = repr(error)
        raise self.error(f"the answer is not the API's ({problem})")

    def error(self, text: str) -> LmsError:
        """Make an error to raise. `text` may come from the server, so it is made safe to print."""
        return LmsError(f"{self._host}: {self._printable(text)}")

    def _follow(self, response: requests.Response) -> requests.Response:
        """Follow redirects to a file, which may be on another host. No body is sent again."""
        for _ in range(MAX_REDIRECTS):
            if not response.is_redirect:
                break
            response.close()
            response = self._get_file(_location(response))
        return response

    def _get_file(self, url: str) -> requests.Response:
        headers = {"Authorization": f"Bearer {self.token}"} if self._is_own_host(url) else {}
        return self._send("GET", url, headers=headers, stream=True)

    def _send(self, method: str, url: str, **options: Any) -> requests.Response:
        parts = urlsplit(url)
        is_local = is_loopback(parts.hostname) and is_loopback(urlsplit(self.root).hostname)
        if (parts.scheme != "https" and not is_local) or "@" in parts.netloc:
            raise self.error(f"it points to {_origin(url)}, which is not a plain https:// URL")
        if self.token in unquote(url) and not self._is_own_host(url):
            raise self.error(f"the token is not sent to {_origin(url)}")
        response = self._session.request(
            method,
            url,
            allow_redirects=False,
            timeout=TIMEOUT_SECONDS,
            proxies={"no_proxy": parts.hostname or ""} if is_local else None,
            **options,
        )
        status = response.status_code
        # Canvas throttled with status 403 until October 2025.
        if status == 429 or (status == 403 and b"Rate Limit Exceeded" in response.content):
            raise _Throttled("too many requests")
        if status in (502, 503, 504):  # a gateway gave up, so a write may or may not have happened
            raise requests.ConnectionError(f"HTTP status {status}")
        return response

    def _retry(self, action: Callable[[], T], repeatable: bool) -> T:
        """Run `action`, pausing between tries. Raise ConnectionError if none gets an answer."""
        throttled, failed = iter(THROTTLED_PAUSES), iter(FAILED_PAUSES if repeatable else ())
        while True:
            try:
                return action()
            except _Throttled as error:
                pause, cause = next(throttled, None), _root_cause(error)
            except requests.exceptions.SSLError as error:
                raise ConnectionError(
                    f"No safe connection to {self._host} ({self._printable(_root_cause(error))}). "
                    "If the site has its own certificate authority, name that one's file in "
                    "REQUESTS_CA_BUNDLE."
                ) from None
            except _DROPPED as error:
                pause, cause = next(failed, None), _root_cause(error)
            except (requests.RequestException, ValueError) as error:  # such as a malformed link
                raise self.error(str(error)) from None
            if pause is None:
                raise ConnectionError(
                    f"No answer from {self._host} ({self._printable(cause)}). "
                    "Run the command again to go on."
                )
            time.sleep(pause)

    def _is_own_host(self, url: str) -> bool:
        return _origin(url) == _origin(self.root)

    def _printable(self, text: str) -> str:
        return one_line(text.replace(self.token, "[token]")[:400])


def is_loopback(host: str | None) -> bool:
    """Return whether `host` is this machine. Names are not resolved, since DNS can change."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _origin(url: str) -> str:
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc.lower()}"
    return origin.removesuffix(":443" if parts.scheme == "https" else ":80")


def _location(response: requests.Response) -> str:
    return urljoin(response.url, response.headers["Location"])


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(error)
