"""What every request passes before it reaches Streamlit."""

from urllib.parse import quote, urlencode

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from hub.web.access import LOOPBACK_NAMES, listens_on_loopback, own_host, owner_cookie, read_policy

_FORM_OVERHEAD_BYTES = 2**16


class Gate:
    """Refuses foreign hosts and pages, trades the owner's token for a cookie, and limits uploads by role."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.policy = read_policy()
        self.hosts = [name.lower() for name in self.policy.hosts]
        # A foreign name that leads to loopback is a web page that has rebound its DNS entry to this machine.
        allowed = [*LOOPBACK_NAMES, own_host(), *self.hosts] if self.hosts or listens_on_loopback() else ["*"]
        self.check_host = TrustedHostMiddleware(self.admit, allowed_hosts=allowed, www_redirect=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self.app if scope["type"] == "lifespan" else self.check_host)(scope, receive, send)

    async def admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        handler: ASGIApp
        if not self.from_our_page(request):
            handler = PlainTextResponse("Foreign origin", 403) if scope["type"] == "http" else WebSocketClose(1008)
        elif scope["type"] == "http" and "token" in request.query_params:
            handler = self.sign_in(request)
        else:
            limit_mb = self.policy.upload_limit_mb(self.policy.is_owner(request.cookies))
            handler = RequestBodyLimitMiddleware(self.app, limit_mb * 2**20 + _FORM_OVERHEAD_BYTES)
        await handler(scope, receive, send)

    def from_our_page(self, request: HTTPConnection) -> bool:
        """Streamlit trusts pages on every port of this machine, and the browser would give them the owner's cookie."""
        if "origin" not in request.headers:
            return True
        origin = request.headers["origin"].partition("://")[2]
        # A proxy may put its own Host in place of the browser's.
        return origin == request.headers.get("host") or origin in self.hosts

    def sign_in(self, request: HTTPConnection) -> Response:
        """Redirect to the same page without the token, so that a link copied from the address bar does not hold it."""
        rest = urlencode([(name, value) for name, value in request.query_params.multi_items() if name != "token"])
        page = "./" + quote(request.url.path.rpartition("/")[2])
        response = RedirectResponse(f"{page}?{rest}" if rest else page, 303)
        if self.policy.is_token(request.query_params["token"]):
            secure = request.url.scheme == "https"
            response.set_cookie(owner_cookie(), self.policy.token, httponly=True, samesite="strict", secure=secure)
        return response
