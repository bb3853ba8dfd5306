"""Who is let in, and how the viewer starts and stops."""

import signal
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import psutil

from tests.support import wait_for
from touchlog.web import server
from touchlog.web.app import ROUTES


def test_no_route_answers_without_the_token(shop, site):
    wrong = [{}, {"Authorization": "Bearer é"}, {"Authorization": f"Basic {site.token}"}]
    wrong += [{"Cookie": f"touchlog-{site.port + 1}={site.token}"}]
    for target in [*(route.path_format.format(id="claude-1") for route in ROUTES), "/nowhere"]:
        for headers in wrong:
            answer = site.get(target, headers, token=site.token[:-1])
            assert (answer.status, answer.headers["Set-Cookie"]) == (401, None), target
            assert "cart" not in answer.text


def test_a_cookie_is_set_only_at_the_viewers_own_name(site):
    for browser in ("Version/18.0 Safari/605.1.15", "curl/8.5.0"):
        answer = site.get("/", {"User-Agent": browser}, token=site.token)
        assert (answer.status, answer.headers["Set-Cookie"]) == (200, None)
    sent_on = site.get("/", {"User-Agent": "Firefox/130.0"}, token=site.token)
    host = urlsplit(sent_on.headers["Location"]).netloc
    assert host.endswith(f".localhost:{site.port}") and not sent_on.headers["Set-Cookie"]
    cookie, *attributes = site.get("/", {"Host": host}, token=site.token).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert site.get("/api/sessions", {"Host": host, "Cookie": cookie}).json == []


def test_links_never_hold_the_token(shop, site):
    assert site.token not in site.page("/", token=site.token)
    assert site.token not in site.get("/api/sessions", token=site.token, limit=1).headers["Link"]


def test_only_loopback_names_are_served(site):
    def status(host):
        return site.get("/api/status", {"Host": host}, token=site.token).status

    assert {status(host) for host in ("localhost", "LOCALHOST:9000", f"[::1]:{site.port}")} == {200}
    others = ("rebound.invalid", "localhost.invalid", "127.0.0.1.invalid:80", "localhost:80@a.invalid", "")
    assert {status(host) for host in others} == {400}


def test_every_answer_carries_the_policy(site):
    for answer in (site.get("/"), site.get("/", {}), site.get("/nowhere"), site.get("/api/status")):
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert answer.headers["Cache-Control"] == "no-store"
        assert answer.headers["Access-Control-Allow-Origin"] is None


def test_static_files_lead_nowhere_else(site):
    assert site.get("/static/base.css", {}).status == 200
    for target in ("/static/../guard.py", "/static/%2e%2e/guard.py", "/static/../api/sessions"):
        assert site.get(target, {}).status == 404
    assert site.get("/api/sessions", method="POST").status == 405


def test_the_browser_is_started_with_a_key_that_works_once(viewer, site_at, monkeypatch):
    site, opened = site_at(viewer.url), []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(server.webbrowser, "open", opened.append)
    viewer.open_browser()
    target = wait_for(lambda: opened)[0].removeprefix(site.origin)
    assert site.token not in target
    assert site.token in site.get(target, {}).headers["Location"]
    assert site.get(target, {}).status == 401


def test_the_command_listens_on_loopback_and_stops_with_a_stream_open(home, site_at):
    process = home.start("web", "--no-open", "--port", 0, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    site = site_at(process.stdout.readline().decode().strip())
    listening = [c.laddr for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
    assert {("127.0.0.1", site.port)} == set(listening) - {("::1", site.port)}
    with closing(site.send("/api/events")) as connection:
        stream = connection.getresponse()
        assert stream.readline().startswith(b"event: ")
        process.send_signal(signal.SIGINT)
        assert stream.read().endswith(b"}\n\n")
    output, errors = process.communicate(timeout=30)
    assert (output, errors.strip()) == (b"", b"The viewer is running; Ctrl-C stops it.")


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(home, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = home.cli("web", "--no-open", "--port", port)
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        viewer = server.Viewer()
    viewer.stop()
    viewer.run()
    assert viewer.port != port
    assert (done.returncode, done.stdout) == (1, "")
    assert f"cannot listen on port {port}: address already in use" in done.stderr


def test_export_loads_no_http_stack():
    code = (
        "import sys, touchlog.cli.web, touchlog.web.export; print({'starlette', 'uvicorn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
