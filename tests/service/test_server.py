import json
import os
import socket
from contextlib import ExitStack, suppress

import pytest

from tests.support import wait_for
from tests.support.transcripts import Claude
from touchlog.service import client
from touchlog.service.server import MAX_CLIENTS, MAX_REQUEST
from touchlog.settings import locations


def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(30)
    connection.connect(str(locations.socket_file()))
    return connection


def test_garbage_gets_an_error_and_the_connection_goes_on(home):
    home.daemon()
    garbage = [b"", b"\xff\0", b"[]", b"[" * 100_000, b'{"method": ["x"]}', b'{"method": "reboot"}']
    garbage += [b'{"method": "scan", "paths": 3}', b'{"method": "scan", "paths": ["/\\u0000"]}']
    garbage += [b'{"method": "forget"}', b'{"method": "forget", "sesion": "a", "before": 1}']
    with connect() as connection, connection.makefile("rb") as answers:
        for line in garbage:
            connection.sendall(line + b"\n")
            assert list(json.loads(answers.readline())) == ["error"], line[:40]
        connection.sendall(b'{"method": "status"}\r\n')
        assert json.loads(answers.readline())["healthy"]
        with suppress(ConnectionError):
            connection.sendall(b"x" * (MAX_REQUEST + 100_000))
        assert "longer than" in json.loads(answers.readline())["error"]


def test_silent_deaf_and_vanishing_clients_harm_nobody(home):
    chat = Claude(home).prompt("Go").save()
    home.daemon()
    with ExitStack() as stack:
        attentive = stack.enter_context(stack.enter_context(connect()).makefile("rwb"))
        attentive.write(b'{"method": "subscribe"}\n')
        attentive.flush()
        assert json.loads(attentive.readline()) == {"event": "subscribed"}
        stack.enter_context(connect()).sendall(b'{"method": "subscribe"}\n')
        stack.enter_context(connect()).sendall(b'{"method": "status"}\n' * 100)
        for method in (b"scan", b"subscribe", b"status"):
            with connect() as vanishing:
                vanishing.sendall(b'{"method": "%s"}\n' % method)
        for _ in range(MAX_CLIENTS * 2):
            stack.enter_context(connect()).sendall(b'{"meth')
        assert client.request("scan")["problems"] == []
        for n in range(5):
            chat.write(f"{n}", "x" * 200_000).save()
            event = wait_for(lambda: (e := json.loads(attentive.readline()))["event"] == "touch" and e)
            assert event["path"] == f"/work/shop/{n}"
        assert client.request("status")["healthy"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_gets_no_answer_even_if_the_socket_is_open_to_all(home, monkeypatch):
    monkeypatch.setenv("TOUCHLOG_SOCKET", str(home.path / "socket"))
    home.daemon()
    home.path.chmod(0o711)
    locations.socket_file().chmod(0o666)
    os.seteuid(65534)
    try:
        connection = connect()
    finally:
        os.seteuid(0)
    answer = b""
    with connection, suppress(ConnectionError):
        connection.sendall(b'{"method": "status"}\n')
        answer = connection.recv(100)
    assert answer == b""
