"""`serve` and `create_app`: serve a model, or graphs alone, over HTTP."""

import ipaddress
import os
import secrets
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.report import log
from knowgraft.graph import store
from knowgraft.graph.decision_tables import as_sources
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.serving.options import ServeOptions

Served = Model | KnowledgeGraph | str | Path | None


def serve(
    model: Served = None,
    *,
    graphs: Any = (),
    decisions: Any = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    allow_origins: Sequence[str] = (),
    device: str = "auto",
    **serving: Any,
) -> None:
    """Serve the annotation page and the HTTP API, until interrupted.

    Args:
        model: A model or its folder. A graph, its folder or its source file is served alone.
        graphs: Graphs to serve alone or, with a model, edited graphs that replace the model's.
        decisions: Phrases with their ids, which overrule every answer, as for `link`.
        host: The address to listen on.
        port: The port to listen on. 0 takes any free port.
        token: A bearer token to require. By default, the value of `KNOWGRAFT_TOKEN`, if any.
            Else one is made and printed, unless `host` is loopback or `no_token` is set.
        allow_origins: The sites whose pages may call the server, such as OpenRefine's.
        device: Where to run a model that is loaded from a folder: auto, cpu, cuda or mps.
        **serving: The other server options, such as `approximate` and the limits on a request.
    """
    access = {"host": host, "port": port, "allow_origins": allow_origins}
    access |= {name: serving[name] for name in serving.keys() & {"no_token", "allow_hosts"}}
    chosen = options.build(ServeOptions, access)
    is_loopback = _is_loopback(host)
    is_open = not (is_loopback or token or os.environ.get("KNOWGRAFT_TOKEN"))
    if makes_token := is_open and not chosen.no_token:
        token = secrets.token_hex(16)
    uvicorn = require("uvicorn", "serve")
    serving["decisions"] = decisions
    app = create_app(
        model, graphs=graphs, token=token, allow_origins=allow_origins, device=device, **serving
    )
    from knowgraft.serving.sites import HostGuard, OriginGuard

    app.add_middleware(OriginGuard, chosen, trusts_preflight=False)
    if is_loopback:
        app.add_middleware(HostGuard, [host, *chosen.allow_hosts])
    try:
        listener = socket.create_server((host, port), family=_family(host))
    except OSError as error:
        raise KnowgraftError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url_host = f"[{host}]" if ":" in host else host
        log.info(f"Serving at http://{url_host}:{listener.getsockname()[1]}/ (Ctrl-C stops).")
        if makes_token:  # printed, since a log may be hidden, or kept where others read it
            print(f"Other machines can reach it, so it needs this token: {token}", file=sys.stderr)
        # The access log is off: a request's URL can hold a user's text.
        uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])


def create_app(
    model: Served = None,
    *,
    graphs: Any = (),
    decisions: Any = None,
    token: str | None = None,
    allow_origins: Sequence[str] = (),
    device: str = "auto",
    **serving: Any,
) -> Any:
    """Return the FastAPI application, to run or mount yourself. The arguments are as in `serve`."""
    serving |= {"decisions": as_sources(decisions), "token": token, "allow_origins": allow_origins}
    chosen, sources = options.build(ServeOptions, serving), as_graph_list(graphs)
    require("fastapi", "serve")
    from knowgraft.serving.app import build_app

    if isinstance(model, Model):
        return build_app(model.with_graphs(graphs) if sources else model, chosen)
    if isinstance(model, str | Path) and not _is_graph_path(Path(model)):
        return build_app(load(model, graphs=graphs, device=device), chosen)
    sources = sources if model is None else [model, *sources]
    if not sources:
        raise KnowgraftError("Give a model to serve, or a --graph.")
    return build_app(None, chosen, [open_graph(s, language=chosen.language) for s in sources])


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _is_loopback(host: str) -> bool:
    """Tell whether only this machine can reach a server that listens on `host`."""
    try:
        found = socket.getaddrinfo(host or None, 0, _family(host), flags=socket.AI_PASSIVE)
    except (OSError, UnicodeError) as error:
        raise KnowgraftError(f"Cannot listen on {host}: {error}. Try another --host.") from None
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in found)


def _is_graph_path(path: Path) -> bool:
    return (path / store.MANIFEST).is_file() or path.is_file()
