"""Pages, JSON and errors as HTTP responses."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from touchlog.model import as_json
from touchlog.text.json_text import json_parts
from touchlog.text.plain import in_blocks
from touchlog.web.agents import load_agents
from touchlog.web.live import daemon_listens
from touchlog.web.templating import render


def link(request: Request, **changes: object) -> str:
    """The request's query with some values changed, or with None removed. It never holds the token."""
    values = {**request.query_params, **changes, "token": None}
    return "?" + urlencode({name: value for name, value in values.items() if value not in (None, "")})


def page(request: Request, template: str, **values: Any) -> Response:
    common = {
        "agents": load_agents(),
        "query": request.query_params,
        "mistake": None,
        "is_recording": daemon_listens(),
        "link": lambda **changes: link(request, **changes),
        "kept": lambda *names: {name: request.query_params.get(name) for name in names},
    }
    return HTMLResponse(render(template, **common | values))


def json_response(data: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """In ASCII, so that no control character reaches the terminal of someone who uses curl."""
    return Response(json.dumps(as_json(data)) + "\n", status, headers, "application/json")


def long_json_response(data: object, headers: Mapping[str, str] | None = None) -> Response:
    """The same text, sent while it is being made."""
    return StreamingResponse(in_blocks(json_parts(data)), 200, headers, "application/json")


def error_response(request: Request, status: int, message: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return json_response({"success": False, "error": message}, status)
    return HTMLResponse(render("error.html", status=HTTPStatus(status), message=message), status)
