"""Open or build what the user names as a graph: a folder, files, a URL or a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from knowgraft._support.files.atomic import recover
from knowgraft._support.options import build
from knowgraft._support.report import log
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import MANIFEST, KnowledgeGraph
from knowgraft.text.language import base_languages, standard_tags


def open_graph(
    graph: Any,
    options: GraphOptions | None = None,
    *,
    language: str | Sequence[str] | None = None,
    format: str | None = None,
    id_column: str | None = None,
    name_column: str | None = None,
    synonyms_column: str | None = None,
    types: str | Sequence[str] = (),
    **building: Any,
) -> KnowledgeGraph:
    """Open a graph. A source is built on first use, and cached by its content and options.

    Args:
        graph: `"wordnet"`, a graph folder, a source file, a URL or a table in memory. The options
            apply only to a source: a graph that is already built stays as it is.
        options: All the options as one object, in place of the keywords.
        language: The language of the names, such as "de" or "pt-BR", or several with the main one
            first. By default it is read from the source or detected, and else English.
        format: The source's format, where detection cannot tell.
        id_column: The column of a term table that holds the ids.
        name_column: The column that holds the names.
        synonyms_column: The column that holds the synonyms.
        types: Keep only the entities of these types, or below these entities.
        **building: The other graph options.
    """
    building |= {
        "language": language,
        "format": format,
        "id_column": id_column,
        "name_column": name_column,
        "synonyms_column": synonyms_column,
        "types": types,
    }
    options = options or build(GraphOptions, building)
    if is_built(graph):
        return graph if isinstance(graph, KnowledgeGraph) else _open_folder(graph, options)
    from knowgraft.graph.sources import build_cached  # the readers are slow to import

    return build_cached(graph, options)


def is_built(graph: Any) -> bool:
    """Tell an open graph or a graph folder from a source."""
    if not isinstance(graph, str | Path):
        return isinstance(graph, KnowledgeGraph)
    recover(Path(graph))
    return (Path(graph) / MANIFEST).is_file() and (Path(graph) / "entities.arrow").exists()


def _open_folder(path: str | Path, options: GraphOptions) -> KnowledgeGraph:
    graph, stated = KnowledgeGraph(path), standard_tags(options.language)
    if stated and not set(base_languages(stated)) <= set(graph.languages):
        log.warning(
            f"{path} was built in the language {graph.about.language}, and keeps it. To use "
            f"{stated}, build it again from its sources with --language."
        )
    return graph


def build_graph(
    source: Any,
    out: str | Path,
    *,
    name: str | None = None,
    language: str | Sequence[str] | None = None,
    types: str | Sequence[str] = (),
    aliases: Any = None,
    never_link: str | Path | None = None,
    force: bool = False,
    **building: Any,
) -> KnowledgeGraph:
    """Build a graph folder, and open it.

    Args:
        source: `"wordnet"`, a file, a URL or a table in memory. A list of them is merged by id.
        out: The folder to write.
        name: The graph's name. By default, the first source's.
        language: The language of the names, or several, as for `open_graph`.
        types: Keep only the entities of these types, or below these entities.
        aliases: Decisions, as for `link`, which the graph keeps. Their phrases become names too.
        never_link: A file of terms, one on each line, each of which is decided as "no".
        force: Replace an existing graph folder.
        **building: The other graph options, such as `format` and `name_column`.
    """
    from knowgraft.graph.sources import build_folder

    building |= {
        "name": name,
        "language": language,
        "types": types,
        "aliases": aliases,
        "never_link": never_link,
    }
    return build_folder(Path(out), as_graph_list(source), build(GraphOptions, building), force)


def as_graph_list(graphs: Any) -> list[Any]:
    """Return one graph or several as a list. A list of records or triples is one graph."""
    if not isinstance(graphs, list | tuple):
        return [] if graphs is None else [graphs]

    def is_row(item: Any) -> bool:
        values = list(item.values()) if isinstance(item, dict) else item
        return isinstance(values, list | tuple) and any(isinstance(v, str | int) for v in values)

    return [graphs] if graphs and is_row(graphs[0]) else list(graphs)
