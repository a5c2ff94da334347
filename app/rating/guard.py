"""The one door into the server. Pages, websockets, media and uploads all pass through it."""

import hashlib
import os
import secrets
from urllib.parse import quote, urlencode

from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from analysis.errors import CapLensError
from app.rating.address import PREFIX, is_local
from app.rating.routes import MAX_BODY_BYTES, asset

SECRET_VARIABLE = "CAPLENS_SECRET"
MIN_SECRET = 16
PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")


def choose_secret() -> str:
    secret = os.environ.get(SECRET_VARIABLE, "").strip() or secrets.token_hex(16)
    if len(secret) < MIN_SECRET:
        raise CapLensError(f"{SECRET_VARIABLE} needs at least {MIN_SECRET} characters. Lengthen it, or unset it.")
    return secret


class Guard:
    """Sends raters' paths to `rating`, and lets only the analyst through to the dashboard.

    Unless `locked`, a visitor on this machine needs no secret.
    """

    def __init__(self, app: ASGIApp, rating: ASGIApp, secret: str, locked: bool, port: int) -> None:
        self.app, self.rating, self.locked = app, rating, locked
        self.digest = _digest(secret)
        self.cookie = f"caplens-{port}"  # A browser shares cookies between the ports of a host.
        self.sign_in = Starlette(
            routes=[Route("/{page:path}", self._sign_in, methods=["GET", "POST"], max_body_size=MAX_BODY_BYTES)]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        handler: ASGIApp
        if scope["type"] == "lifespan":
            handler = self.app
        elif scope["path"].startswith(PREFIX):
            handler = self.rating
        elif scope["type"] == "http" and _offers_secret(Request(scope)):
            handler = self.sign_in
        elif self._admits(HTTPConnection(scope)):
            handler = self.app
        elif scope["type"] == "http":
            handler = asset("sign_in.html", status=403)
        else:
            handler = WebSocketClose(code=1008)
        await handler(scope, receive, send)

    def _admits(self, visitor: HTTPConnection) -> bool:
        signed_in = secrets.compare_digest(visitor.cookies.get(self.cookie, "").encode(), self.digest.encode())
        return signed_in or (not self.locked and on_this_machine(visitor))

    async def _sign_in(self, request: Request) -> Response:
        """From the printed link, or from the form, which posts the secret to keep it out of a proxy's log."""
        async with request.form(max_files=0) as form:
            given = str(form.get("secret", request.query_params.get("secret", "")))
        if not secrets.compare_digest(_digest(given), self.digest):
            return RedirectResponse(f"{_asked_for(request)}#wrong", 303)
        response = RedirectResponse(_asked_for(request), 303)
        https = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
        response.set_cookie(self.cookie, self.digest, httponly=True, samesite="lax", secure=https)
        return response


def on_this_machine(visitor: HTTPConnection) -> bool:
    """A proxy, a tunnel and a rebound DNS name all connect from loopback too, but their headers give them away."""
    headers = visitor.headers
    return (
        is_local("//" + headers.get("host", ""))
        and ("origin" not in headers or is_local(headers["origin"]))
        and not any(name.startswith(PROXY_HEADERS) for name in headers)
    )


def _offers_secret(request: Request) -> bool:
    """The form posts to the page that it stands in for. The dashboard itself has no HTML form."""
    form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    return "secret" in request.query_params or (request.method == "POST" and form)


def _asked_for(request: Request) -> str:
    """The page with its choices and without the secret. A browser would take `//page` for another server."""
    choices = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "secret"])
    return f"/{quote(request.path_params['page'].lstrip('/'))}?{choices}".removesuffix("?")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode()).hexdigest()
