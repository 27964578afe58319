"""The real server, started in both ways, asked over loopback."""

import signal
import socket
import sys
import tomllib
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.browser import PYTHON, running_app
from hub.web.access import read_policy
from hub.web.server import START_OPTIONS
from loaders import PhytosegError

ROOT = Path(__file__).parents[3]
STARTS = {
    "phytoseg app": ("hub.app", "--port", "0"),
    "streamlit run": ("streamlit", "run", str(ROOT / "streamlit_app.py"), "--server.port", "0"),
}
UPLOAD = "/_stcore/upload_file/session/file"


@pytest.fixture(scope="module", params=STARTS)
def app(request, tmp_path_factory):
    """Started in a folder with no settings and with a `models.py` of its own."""
    folder = tmp_path_factory.mktemp("elsewhere")
    (folder / "models.py").write_text("raise SystemExit('the wrong module')")
    with running_app({"PHYTOSEG_HOME": str(folder)}, (*PYTHON, *STARTS[request.param]), folder) as app:
        yield app


def ask(app, path="/", method="GET", **headers):
    connection = HTTPConnection(urlsplit(app.url).netloc, timeout=60)
    connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
    with connection.getresponse() as response:
        response.read()
    connection.close()
    return response


def owner_cookie(app):
    return ask(app, f"/?token={app.token}").getheader("Set-Cookie").partition(";")[0]


def too_large(app, megabytes, **headers):
    return ask(app, UPLOAD, "PUT", Content_Length=str(megabytes * 2**20), **headers).status == 413


def open_socket(app, origin):
    with connect(f"{app.url.replace('http', 'ws')}/_stcore/stream", origin=origin, proxy=None) as stream:
        return stream.response.status_code


def test_it_listens_on_loopback_only(app):
    assert ask(app).status == 200
    sockets = psutil.Process(app.process.pid).net_connections()
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}


def test_foreign_hosts_are_refused(app):
    port = urlsplit(app.url).port
    assert ask(app, Host=f"localhost:{port}").status == 200
    for path in ("/", "/_stcore/health", f"/?token={app.token}"):
        assert ask(app, path, Host=f"rebound.example:{port}").status == 400


def test_only_our_own_page_may_open_the_socket(app):
    assert open_socket(app, app.url) == 101
    for origin in ("http://127.0.0.1:1", "http://other.example", "null", "http://["):
        with pytest.raises(InvalidStatus, match="403"):
            open_socket(app, origin)


def test_the_token_becomes_a_cookie_and_leaves_the_address(app):
    response = ask(app, f"/result?id=1&token={app.token}")
    assert (response.status, response.getheader("Location")) == (303, "./result?id=1")
    assert "HttpOnly" in response.getheader("Set-Cookie")
    for wrong in ("", "%C3%A9", app.token[:-1]):
        assert ask(app, f"/?token={wrong}").getheader("Set-Cookie") is None


def test_only_the_owner_may_upload_2_gb(app):
    assert not too_large(app, 200) and too_large(app, 201)
    assert too_large(app, 201, Cookie=owner_cookie(app) + "x")
    assert not too_large(app, 2048, Cookie=owner_cookie(app)) and too_large(app, 2049, Cookie=owner_cookie(app))


def test_behind_a_proxy_its_name_is_admitted_and_the_limit_is_lower_for_all():
    settings = {"HOSTS": "Hub.example.org", "UPLOAD_MB": "50", "TOKEN": "a-token-of-the-hosts-own"}
    environment = {f"PHYTOSEG_APP_{name}": value for name, value in settings.items()}
    with running_app({**environment, "STREAMLIT_SERVER_BASE_URL_PATH": "plants"}) as app:
        assert app.token == settings["TOKEN"] and app.url.endswith("/plants")
        assert ask(app, "/plants/", Host="hub.example.org", Origin="https://hub.example.org").status == 200
        assert ask(app, "/plants/", Host="other.example.org").status == 400
        assert ask(app, "/plants/plotly.min.js").getheader("Content-Type").startswith("text/javascript")
        assert too_large(app, 51, Cookie=owner_cookie(app))
        if sys.platform != "win32":
            app.process.send_signal(signal.SIGINT)
            assert app.process.wait(60) == 0


def test_streamlit_run_starts_with_the_options_of_phytoseg_app():
    sections = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    options = {f"{section}.{name}": value for section in sections for name, value in sections[section].items()}
    assert options == START_OPTIONS


def test_a_busy_port_is_a_users_mistake(phytoseg):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = phytoseg("app", "--port", taken.getsockname()[1])
    assert finished.returncode == 2 and "another --host or --port" in finished.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [("TOKEN", "short"), ("UPLOAD_MB", "lots"), ("HOSTS", "https://hub.example.org"), ("SHARED", "lab")],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"PHYTOSEG_APP_{name}", value)
    with pytest.raises(PhytosegError, match=f"PHYTOSEG_APP_{name}"):
        read_policy()
