"""Keep other sites' pages from using the server through its user's browser."""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from knowgraft.serving.options import ServeOptions
from knowgraft.serving.schemas import AsciiJson

_ANY = "*"


class _Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        problem = scope["type"] == "http" and self.problem(scope["method"], Headers(scope=scope))
        answer = AsciiJson({"detail": problem}, 403) if problem else self.app
        await answer(scope, receive, send)

    def problem(self, method: str, headers: Headers) -> str | None:
        raise NotImplementedError


class HostGuard(_Guard):
    """Refuses a foreign `Host`, which a page sends once its site's name points at loopback."""

    def __init__(self, app: ASGIApp, names: Sequence[str]) -> None:
        super().__init__(app)
        self._names = {*map(_host_name, names)} - {""}

    def problem(self, method: str, headers: Headers) -> str | None:
        name = _host_name(headers.get("host", "localhost"))  # a browser always sends one
        if _is_local(name) or self._names & {name, _ANY}:
            return None
        return "The server does not answer to this name. For a proxy's name, give --allow-host."


class OriginGuard(_Guard):
    """Refuses a POST from another site's page. Programs send no `Origin`, and so pass.

    A browser asks before it sends JSON or a token to another site. With `trusts_preflight`, such a
    request passes, because only the rules of an application around this one can have let it in.
    """

    def __init__(self, app: ASGIApp, options: ServeOptions, trusts_preflight: bool) -> None:
        super().__init__(app)
        self._origins = {origin.rstrip("/") for origin in options.allow_origins}
        self._proxies = {*map(_host_name, options.allow_hosts)} - {""}
        self._trusts_preflight = trusts_preflight

    def problem(self, method: str, headers: Headers) -> str | None:
        if method != "POST" or "origin" not in headers or self._origins & {headers["origin"], _ANY}:
            return None
        if self._is_own_page(headers) or (self._trusts_preflight and _needs_preflight(headers)):
            return None
        return "Another site's page may call the server only if --allow-origin names that site."

    def _is_own_page(self, headers: Headers) -> bool:
        if site := headers.get("sec-fetch-site"):  # sent to loopback and over TLS only
            return site == "same-origin"
        place = headers["origin"].partition("://")[2]
        hosts = headers.get("host"), headers.get("x-forwarded-host")
        return place in hosts or _host_name(place) in self._proxies


def _needs_preflight(headers: Headers) -> bool:
    is_json = headers.get("content-type", "").partition(";")[0].strip() == "application/json"
    return is_json or headers.get("authorization", "").lower().startswith("bearer ")


def _host_name(address: str) -> str:
    """Return the name in a `Host` header or a URL, in lower case, or "" if it has none."""
    with suppress(ValueError):
        return (urlsplit(f"//{address.rpartition('://')[2]}").hostname or "").rstrip(".")
    return ""


def _is_local(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name.rpartition(".")[2] == "localhost"
