"""A client of the chat-completions protocol, which Ollama, llama.cpp, vLLM and others speak."""

import ipaddress
import json
import os
import time
from contextlib import suppress
from typing import Any

import httpx

from knowgraft._support.errors import KnowgraftError

KEY_VARIABLE = "KNOWGRAFT_ASK_KEY"
_ROUTE = "/chat/completions"
_ATTEMPTS, _FIRST_WAIT, _LONGEST_WAIT, _TIMEOUT = 4, 0.5, 60.0, 120.0
_MAX_TOKENS = 1024
"""An answer takes a few tokens, but some models reason first."""
_MAX_RESPONSE_BYTES = 2**20
_PASSING_FAULTS = {408, 429, 500, 502, 503, 504}
_BAD_REQUESTS = {400, 422}
_KEY_ADVICE = f"Put the server's key in the environment variable {KEY_VARIABLE}."
_ADVICE = {
    401: _KEY_ADVICE,
    403: _KEY_ADVICE,
    404: "Check --ask-model, and the address, which usually ends in /v1.",
}

Message = dict[str, str]


class ChatError(Exception):
    """The server cannot be used."""


class ChatClient:
    """Sends messages to one model at one address. It follows no redirect."""

    def __init__(self, url: str, model: str) -> None:
        self._url, self.model = _completions_url(url), model
        self.address = str(self._url.copy_with(userinfo=b"", query=None))
        """The URL without any password or query, which is safe to show and to store."""
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise KnowgraftError(
                f"{KEY_VARIABLE} holds characters that cannot be sent in an HTTP header. Copy the "
                "key again."
            )
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=_TIMEOUT,
            # Text for a server on this machine must not leave it through a proxy.
            trust_env=not _is_loopback(self._url.host),
        )
        self._refused_forms = 0

    def close(self) -> None:
        self._client.close()

    def complete(self, messages: list[Message], schema: dict[str, Any]) -> str:
        """Return the model's reply. Where the server can, it holds that to a JSON schema."""
        bounded: dict[str, Any] = {"temperature": 0, "max_tokens": _MAX_TOKENS}
        wanted = {"name": "answer", "strict": True, "schema": schema}
        structured = {"response_format": {"type": "json_schema", "json_schema": wanted}}
        # Servers differ in the parameters that they accept, so each form has fewer than the last.
        forms: list[dict[str, Any]] = [
            bounded | structured,
            bounded,
            {"max_completion_tokens": _MAX_TOKENS},
        ]
        for number in range(self._refused_forms, len(forms)):
            status, body = self._post({"model": self.model, "messages": messages} | forms[number])
            if status not in _BAD_REQUESTS:
                self._refused_forms = number
                break
        if status != httpx.codes.OK:
            said = " ".join(body.decode(errors="replace").split())
            said = said.replace(self._key, "...") if self._key else said
            advice = _ADVICE.get(status, "")
            raise ChatError(f"{self.address} answered {status}: {said[:200]!r}. {advice}".strip())
        try:
            return str(json.loads(body)["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ChatError(
                f"{self.address} did not answer with a chat completion. Check that --ask is the "
                "address of an OpenAI-compatible API, which often ends in /v1."
            ) from None

    def _post(self, request: dict[str, Any]) -> tuple[int, bytes]:
        """Return the status and the body, after a few more attempts at a passing fault."""
        for attempt in range(1, _ATTEMPTS + 1):
            wait = _FIRST_WAIT * 2 ** (attempt - 1)
            try:
                with self._client.stream("POST", self._url, json=request) as response:
                    body = self._read(response)
                if response.status_code not in _PASSING_FAULTS or attempt == _ATTEMPTS:
                    break
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    wait = min(float(asked), _LONGEST_WAIT)
            except httpx.HTTPError as error:
                if attempt == _ATTEMPTS:
                    raise ChatError(f"{self.address} could not be reached ({error}).") from None
            time.sleep(wait)
        return response.status_code, body

    def _read(self, response: httpx.Response) -> bytes:
        body, deadline = bytearray(), time.monotonic() + _TIMEOUT
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > _MAX_RESPONSE_BYTES or time.monotonic() > deadline:
                raise ChatError(
                    f"{self.address} sent an answer that does not end: it is too long or too slow. "
                    "Check the server, or try another --ask-model."
                )
        return bytes(body)


def _completions_url(given: str) -> httpx.URL:
    """Accept a server's address, its base URL that ends in /v1, or the route's full URL."""
    with suppress(httpx.InvalidURL):
        url = httpx.URL(given.strip())
        if url.scheme in ("http", "https") and url.host:
            base = url.path.rstrip("/").removesuffix(_ROUTE) if url.path.strip("/") else "/v1"
            return url.copy_with(path=base + _ROUTE)
    raise KnowgraftError("--ask takes a server's URL, such as http://localhost:11434/v1.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")
