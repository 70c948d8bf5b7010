"""Check a request's token and size before its body is parsed."""

import hmac

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from knowgraft.serving.options import ServeOptions
from knowgraft.serving.schemas import AsciiJson

_AUTHORISED = "knowgraft.authorised"
_REFUSAL = "Send the header `Authorization: Bearer TOKEN`."
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


class AccessMiddleware:
    """Refuses a POST that lacks the token, unread. Other methods rely on `require_token`."""

    def __init__(self, app: ASGIApp, token: str | None, options: ServeOptions) -> None:
        self.app, self.token, self.options = app, token, options

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        root = scope.get("root_path", "")
        route = scope["path"].removeprefix(root)
        if self._has_key(route):
            scope = {**scope, "root_path": root + key_prefix(self.token), _AUTHORISED: True}
        else:
            scope[_AUTHORISED] = self._is_authorised(scope)
        if scope["method"] != "POST":
            return await self.app(scope, receive, send)
        if not scope[_AUTHORISED]:
            return await AsciiJson({"detail": _REFUSAL}, 401, _CHALLENGE)(scope, receive, send)
        if route.startswith(("/upload", "/phrases")):
            limit = self.options.max_upload_bytes
            problem = file_too_large(limit)
        else:
            limit = self.options.max_body_bytes
            problem = f"The body is over {limit:,} bytes. Send fewer inputs."
        return await self.app(scope, _limited(receive, limit, problem), send)

    def _is_authorised(self, scope: Scope) -> bool:
        if not self.token:
            return True
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(token, self.token.encode())

    def _has_key(self, route: str) -> bool:
        wanted = f"{key_prefix(self.token)}/reconcile".encode()
        given = route.encode(errors="replace")[: len(wanted)]
        return bool(self.token) and hmac.compare_digest(given, wanted)


def key_prefix(token: str | None) -> str:
    """Return the URL prefix that authorises /reconcile alone, for clients that send no headers.

    OpenRefine stores the URL in its projects, so the prefix holds a digest and not the token.
    """
    return f"/key/{hmac.digest(token.encode(), b'reconcile', 'sha256').hex()[:32]}" if token else ""


def file_too_large(limit: int) -> str:
    return f"The file is over {limit:,} bytes, this server's limit. Split it."


def is_authorised(request: Request) -> bool:
    return request.scope.get(_AUTHORISED, False)


async def require_token(request: Request) -> None:
    if not is_authorised(request):
        raise HTTPException(401, _REFUSAL, _CHALLENGE)


def _limited(receive: Receive, limit: int, problem: str) -> Receive:
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            raise HTTPException(413, problem)
        return message

    return receive_within_limit
