"""Serving a model, or graphs alone, over HTTP."""

import socket
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError, require
from knowgraft._support.report import log
from knowgraft.graph import store
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.serving.options import ServeOptions

Served = Model | KnowledgeGraph | str | Path | None


def create_app(
    model: Served = None, *, graphs: Any = (), device: str = "auto", **serving: Any
) -> Any:
    """The FastAPI application, for a server of your own. `serving` takes `ServeOptions`' fields.

    `graphs` are served alone or, with a model, are edited ones to replace its own.
    """
    chosen, sources = options.build(ServeOptions, serving), as_graph_list(graphs)
    require("fastapi", "serve")
    from knowgraft.serving import app

    if isinstance(model, Model):
        return app.build_app(model.with_graphs(graphs) if sources else model, chosen)
    if isinstance(model, str | Path) and not _is_graph(Path(model)):
        return app.build_app(load(model, graphs=graphs, device=device), chosen)
    sources = sources if model is None else [model, *sources]
    if not sources:
        raise KnowgraftError("Give a model to serve, or a --graph.")
    return app.build_app(None, chosen, [open_graph(s, language=chosen.language) for s in sources])


def serve(model: Served = None, *, graphs: Any = (), device: str = "auto", **serving: Any) -> None:
    """Answer requests until interrupted."""
    chosen, uvicorn = options.build(ServeOptions, serving), require("uvicorn", "serve")
    app = create_app(model, graphs=graphs, device=device, **serving)
    try:
        family = socket.AF_INET6 if ":" in chosen.host else socket.AF_INET
        listener = socket.create_server((chosen.host, chosen.port), family=family)
    except OSError as error:
        raise KnowgraftError(
            f"Cannot listen on {chosen.host}:{chosen.port}: {error.strerror}. Try another --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = f"[{chosen.host}]" if ":" in chosen.host else chosen.host
        log.info(f"Serving at http://{host}:{listener.getsockname()[1]}/ (Ctrl-C stops).")
        # The access log is off: a request's address line can hold a user's text.
        uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])


def _is_graph(path: Path) -> bool:
    """A graph's folder or its source file, given in the place of a model."""
    return (path / store.MANIFEST).is_file() or path.is_file()
