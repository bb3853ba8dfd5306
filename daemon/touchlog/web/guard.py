"""Who may ask, and what a browser may do with the answer. Every request passes through here."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from touchlog.web.responses import error_response

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
# A site that points its own name at 127.0.0.1 sends that name. Any port will do, for `ssh -L`.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
# These take any name below `localhost` for the loopback, without asking DNS. Older Safari does not.
_RESOLVES_LOCALHOST = re.compile(r"\b(?:(?:Headless)?Chrome|Firefox)/")
_WRONG_HOST = "this viewer answers only at 127.0.0.1 and localhost; open the address that it printed"
_NO_TOKEN = "the token is missing or wrong; open the address that `touchlog web` printed"


class Keys:
    """The secrets of one run of the viewer."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.ticket: str | None = secrets.token_urlsafe(24)
        """Good for one request. A browser is started with it, because other users can see arguments."""

    def admit(self, offered: str | None) -> bool:
        if _same(offered, self.ticket):
            self.ticket = None
            return True
        return _same(offered, self.token)


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys, port: int, name: str | None) -> None:
        """A cookie goes to every port of its host, so one is set only at `name`, which nobody else uses.

        A browser that cannot be sent on to that gets none, and `app.js` adds the token to its requests.
        """
        self._app = app
        self._name = name
        self._keys = keys
        self._cookie = f"touchlog-{port}"  # browsers share cookies between the ports of a host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, app = Request(scope), self._app
        # The style sheet and scripts hold no data, and the page that asks for the token needs them.
        is_public = scope["path"].startswith("/static/")
        headers = _HEADERS | {"Cache-Control": "no-cache" if is_public else "no-store"}
        host = request.headers.get("host", "")
        is_shared = _OWN_HOST.fullmatch(host)
        if not is_shared and host.partition(":")[0] != self._name:
            app = error_response(request, 400, _WRONG_HOST)
        elif self._keys.admit(offered := request.query_params.get("token")):
            url = request.url.include_query_params(token=self._keys.token)
            if not is_shared:
                headers["Set-Cookie"] = (
                    f"{self._cookie}={self._keys.token}; Path=/; HttpOnly; SameSite=Strict"
                )
            elif self._name and _RESOLVES_LOCALHOST.search(request.headers.get("user-agent", "")):
                app = RedirectResponse(url.replace(netloc=self._name + (is_shared[2] or "")))
            elif offered != self._keys.token:
                app = RedirectResponse(url)
        elif not is_public and not self._has_token(request):
            app = error_response(request, 401, _NO_TOKEN)
            headers["WWW-Authenticate"] = "Bearer"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)

    def _has_token(self, request: Request) -> bool:
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        bearer = credentials.strip() if scheme.lower() == "bearer" else None
        return any(_same(offer, self._keys.token) for offer in (bearer, request.cookies.get(self._cookie)))


def _same(offered: str | None, secret: str | None) -> bool:
    return bool(offered and secret and offered.isascii() and secrets.compare_digest(offered, secret))
