"""Where the token goes. Every listener here is the test's own, on loopback."""

import socket
import ssl
import subprocess
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.errors import UserError
from grader.lms.remote import site as site_module
from grader.lms.remote.connection import connect
from grader.lms.remote.interface import RemoteFile
from grader.lms.remote.site import Site
from tests.lms.fakes.canvas import FakeCanvas
from tests.lms.fakes.moodle import FakeMoodle
from tests.lms.fakes.server import DROP, TOKEN, Reply, serving

PAGE = "/mod/assign/view.php?id=101"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """If a guard failed, the test would stop here, before any name is looked up."""
    look_up = socket.getaddrinfo

    def guarded(host, *rest, **options):
        if host != "127.0.0.1":
            pytest.fail(f"it would have connected to {host}")
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("QGRADE_LMS_TOKEN", TOKEN)
    monkeypatch.setattr(site_module, "FAILED_PAUSES", (0,))
    monkeypatch.setattr(site_module, "THROTTLED_PAUSES", (0, 0))


@pytest.fixture
def listen():
    """Starts a server with one reply. Returns its address, and the requests that it gets."""
    with ExitStack() as stack:

        def start(reply):
            heard = []
            return stack.enter_context(serving(lambda r: heard.append(r) or reply)), heard

        yield start


def refusal(address):
    with pytest.raises(UserError) as error, connect(address) as remote:
        remote.roster(None)
    assert TOKEN not in str(error.value)
    return str(error.value)


def download(root, url, **options):
    with closing(Site(root, TOKEN)) as site:
        return site.download(RemoteFile("agent.py", 4, url, ""), **options)


@pytest.mark.parametrize("host", ["lms.invalid", "127.0.0.1.invalid", "localhost.invalid:80"])
def test_plain_http_beyond_loopback_is_refused(host):
    assert "unencrypted" in refusal(f"http://{host}{PAGE}")


@pytest.mark.parametrize(
    "address",
    [
        f"http://127.0.0.1@lms.invalid{PAGE}",
        f"http://lms.invalid\\@127.0.0.1{PAGE}",
        "https://lms.invalid/course/view.php?id=2",
        f"https://lms.invalid/courses/12?access_token={TOKEN}",
    ],
)
def test_what_is_no_assignments_page_is_refused(address):
    assert "assignment's own page" in refusal(address)


@given(st.text("a1.:@[]\\/?#% ", max_size=12))
def test_no_spelling_of_a_host_gets_plain_http(text):
    refusal(f"http://{text}.invalid{PAGE}")


@pytest.mark.parametrize("token", ["", f'"{TOKEN}"', f"Bearer {TOKEN}", f"{TOKEN}\nx"])
def test_a_missing_or_mangled_token_is_refused(monkeypatch, token):
    monkeypatch.setenv("QGRADE_LMS_TOKEN", token)
    assert "QGRADE_LMS_TOKEN" in refusal(f"https://lms.invalid{PAGE}")


@pytest.mark.parametrize(("fake", "ending"), [(FakeMoodle, "&action=x#y"), (FakeCanvas, "/edit?x")])
def test_a_url_has_one_spelling_and_never_holds_the_token(fake, ending):
    with fake().running() as lms, connect(lms.address.replace("http", "HTTP") + ending) as remote:
        lms.enrol(4, "Ann Vell")
        remote.roster(None)
        assert remote.url == lms.address
        assert not any(TOKEN.encode() in r.raw.splitlines()[0] for r in lms.requests)


@pytest.mark.parametrize("page", [PAGE, "/courses/12/assignments/345"])
@pytest.mark.parametrize("status", [302, 307])
def test_a_call_follows_no_redirect(listen, page, status):
    other, heard = listen(Reply({}))
    home, _ = listen(Reply(b"", status, {"Location": other}))
    assert f"redirects to {other}" in refusal(home + page) and not heard


@pytest.mark.parametrize("in_form", [False, True])
def test_a_file_on_another_host_is_fetched_without_the_token(listen, in_form):
    other, heard = listen(Reply(b"code"))
    home, heard_at_home = listen(Reply(b"", 307, {"Location": other}))
    assert [download(home, url, token_in_form=in_form) for url in (home, other)] == [b"code"] * 2
    assert TOKEN.encode() in heard_at_home[0].raw
    assert len(heard) == 2 and not any(TOKEN.encode() in request.raw for request in heard)


def test_a_redirect_that_would_leak_is_refused(listen):
    other, heard = listen(Reply(b"code"))
    for target in (f"{other}/?token={TOKEN}", "http://files.invalid/a", "file:///a", "http://["):
        home, _ = listen(Reply(b"", 302, {"Location": target}))
        with pytest.raises(UserError) as error:
            download(home, home)
        assert TOKEN not in str(error.value)
    with pytest.raises(UserError, match="https"):
        download("https://lms.invalid", other)  # a distant site has no business on loopback
    assert not heard


def test_a_next_page_on_another_host_is_not_asked_for(listen):
    other, heard = listen(Reply([]))
    with FakeCanvas().running() as lms:
        lms.fail("submissions", Reply([], 200, {"Link": f'<{other}/api/v1/x>; rel="next"'}))
        assert f"token is not sent to {other}" in refusal(lms.address) and not heard


def test_pages_that_link_in_a_loop_are_refused():
    with FakeCanvas().running() as lms:
        again = f'<{lms.root}/api/v1/{lms.path}/submissions?page=2>; rel="next"'
        lms.fail("submissions", Reply([], 200, {"Link": again}), times=9)
        assert "in a loop" in refusal(lms.address)


def test_neither_a_proxy_nor_netrc_comes_between(listen, monkeypatch, tmp_path):
    proxy, heard = listen(Reply({}))
    (tmp_path / "netrc").write_text("default login someone password else")
    for name, value in {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with FakeCanvas().running() as lms, connect(lms.address) as remote:
        assert remote.title == "API lab" and not heard


def test_a_certificate_is_checked_before_the_token_goes(monkeypatch, tmp_path):
    pem, lms = str(tmp_path / "site.pem"), FakeCanvas()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=lms -addext"
    command = [*request.split(), "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serving(lms.answer, tls) as root:
        address = f"{root}/courses/12/assignments/345"
        with (
            pytest.raises(ConnectionError, match=r"certificate verify.*REQUESTS_CA_BUNDLE"),
            connect(address),
        ):
            pass
        assert not lms.requests
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", pem)
        with connect(address) as remote:
            assert remote.title == "API lab"


def test_a_file_of_another_size_is_refused(listen):
    for content in (b"cut", bytes(3_000_000)):
        home, _ = listen(Reply(content))
        with pytest.raises(UserError, match="its 4 bytes"):
            download(home, home)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(b"<html>Log in</html>"), "not the API's"),
        (Reply(b"", 403), "web services are off"),
        (Reply({"errorcode": "x", "message": f"\x1b[2J{TOKEN}"}), "\\x1b[2J[token]"),
    ],
)
def test_an_answer_that_is_no_use_is_explained(listen, reply, said):
    assert said in refusal(listen(reply)[0] + PAGE)


@pytest.mark.parametrize(
    ("reply", "tries"), [(DROP, 1), (Reply(b"", 504), 1), (Reply(b"", 429), 3)]
)
def test_a_write_is_repeated_only_if_it_was_not_carried_out(listen, reply, tries):
    home, heard = listen(reply)
    with closing(Site(home, TOKEN)) as site, pytest.raises(ConnectionError):
        site.call("PUT", home, repeatable=False)
    assert len(heard) == tries
