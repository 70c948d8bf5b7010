"""The `graph` commands: `build`, `info`, `show`, `diff`, `migrate`, `embed` and `senses`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import knowgraft
from knowgraft._support.report import shorten
from knowgraft.cli.command import command
from knowgraft.cli.flags import Force, Graph, Json
from knowgraft.cli.help import group
from knowgraft.cli.output import print_json, print_line, print_record, print_table
from knowgraft.graph.conflicts import Conflict
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.vectors.options import EmbedOptions

_CONFLICTS_SHOWN = 30


@command(
    GraphOptions,
    main="--out --name --language --format --id-column --name-column --synonyms-column --type "
    "--aliases --never-link --force --json",
    example="catalogue.csv --out my-graph",
)
def build(
    sources: Annotated[list[str], typer.Argument(help="Files, folders or URLs, which are merged.")],
    out: Annotated[Path, typer.Option(help="The graph folder to write.")],
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Build a graph folder from one or more sources.

    Other commands take a source file as it is. Build a folder to merge or filter sources, or to
    name their columns.
    """
    graph = knowgraft.build_graph(sources, out, force=force, **options)
    print_record(knowgraft.graph_info(graph), json)


@command(main="--json", example="catalogue.csv")
def info(
    graph: Graph,
    others: Annotated[list[str] | None, typer.Argument(help="More graphs to compare.")] = None,
    json: Json = False,
) -> None:
    """Count a graph's entities, relations and triples.

    Given several graphs, it lists where they disagree.
    """
    found = knowgraft.graph_info(graph, others)
    if json or not others:
        print_record(found, json)
        return
    for figures in found["graphs"]:
        print_record(figures, as_json=False)
        print()
    _print_conflicts(found["shared_names"], found["conflicts"])


def _print_conflicts(shared: int, conflicts: list[Conflict]) -> None:
    disputed = len({conflict["name"] for conflict in conflicts})
    print(f"Names in more than one graph: {shared:,}. They disagree on {disputed:,}.")
    rows = []
    for conflict in conflicts[:_CONFLICTS_SHOWN]:
        one, other = ((c["graph"], c["id"], shorten(c["says"], 70)) for c in conflict["claims"])
        rows += [(conflict["name"], conflict["about"], *one), ("", "", *other)]
    if rows:
        print_table(["name", "about", "graph", "id", "says"], rows)
    if len(conflicts) > _CONFLICTS_SHOWN:
        print(f"These are the first {_CONFLICTS_SHOWN}; --json has them all.")


@command(main="--json", example='catalogue.csv "Halden 40"')
def show(
    graph: Graph, term: Annotated[str, typer.Argument(help="A name or an id.")], json: Json = False
) -> None:
    """Show the entities that have a name or an id, and their facts."""
    entities = knowgraft.graph_show(graph, term)
    if json:
        print_json(entities)
        return
    for entity in entities:
        facts = [("fact", " → ".join(fact)) for fact in entity.pop("facts")]
        print_table(None, [*((name, value) for name, value in entity.items() if value), *facts])
        print()


@command(main="--json", example="old.obo new.obo")
def diff(
    old: Annotated[str, typer.Argument(help="The earlier release of a graph.")],
    new: Annotated[str, typer.Argument(help="The later release.")],
    json: Json = False,
) -> None:
    """List what changed between two releases of a graph."""
    before, after = knowgraft.open_graph(old), knowgraft.open_graph(new)
    changes = knowgraft.graph_diff(before, after)
    if json:
        print_json(changes)
        return
    from knowgraft.graph.releases import Release

    release = Release(after, before)

    def removal(id: str) -> str:
        state, ids = release.succession(id)
        verb = "split into" if state == "split" else "consider"
        return f"{verb} {_labelled(after, ids)}" if ids else ""

    for id in changes["added"]:
        print_line("added", id, after[id].label)
    for id in changes["removed"]:
        print_line("removed", id, before[id].label, removal(id))
    for id, successor in changes["merged"].items():
        print_line("merged", id, before[id].label, f"into {_labelled(after, [successor])}")
    for id, labels in changes["renamed"].items():
        print_line("renamed", id, labels["old"], f"to {labels['new']}")
    for id, parents in changes["moved"].items():
        origin, target = _labelled(before, parents["old"]), _labelled(after, parents["new"])
        move = f"from {origin or 'the top'} to {target or 'the top'}"
        print_line("moved", id, after[id].label, move)
    print(", ".join(f"{len(ids):,} {kind}" for kind, ids in cast(Any, changes).items()) + ".")


@command(
    main="--graph --out --old --column --encoding --force --json",
    example="coded.csv --graph new.obo --out coded-2.csv",
)
def migrate(
    file: Annotated[Path, typer.Argument(help="Results, labels or decisions, in any format.")],
    graph: Annotated[str, typer.Option(help="The new release of the graph.")],
    out: Annotated[Path, typer.Option(help="The copy to write, in the same format.")],
    old: Annotated[
        str | None,
        typer.Option(
            help="The earlier release. It reveals merges that the new one does not record."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            help="A column of ids to rewrite. Can be repeated. By default they are detected."
        ),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="The file's encoding.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Update the ids in a file to a new release of a graph.

    The copy has each replaced id's successor. Ids with no single successor are left as they are,
    and listed for you to correct.
    """
    report = knowgraft.graph_migrate(
        file, graph, out, old=old, columns=column or (), encoding=encoding, force=force
    )
    if json:
        print_json(report)
        return
    for id, successor in report["replaced"].items():
        print_line("replaced", id, f"by {successor}")
    for id, parts in report["split"].items():
        print_line("split", id, f"into {', '.join(parts)}")
    for id, others in report["no_successor"].items():
        print_line("no successor", id, f"consider {', '.join(others)}" if others else "")
    for id in report["unknown"]:
        print_line("not in the graph", id)
    print_line(f"Ids rewritten in {', '.join(report['columns'])}: {report['rewritten']:,}.")


def _labelled(graph: "knowgraft.KnowledgeGraph", ids: Sequence[str]) -> str:
    return ", ".join(f"{id} ({graph[id].label})" for id in ids)


@command(
    EmbedOptions,
    main="--method --from --name --dimensions --epochs --encoder --force --json",
    example="my-graph --method text",
)
def embed(graph: Graph, force: Force = False, json: Json = False, **options: Any) -> None:
    """Train, compute or import a graph's entity vectors.

    `train` makes the vectors that it needs by itself. Use this command to choose their settings, or
    to import your own.
    """
    print_record(knowgraft.embed_graph(graph, force=force, **options), json)


@command(main="--train --test --encoder --force --json", example="wordnet --train semcor.data.xml")
def senses(
    graph: Graph,
    train: Annotated[Path | None, typer.Option(help="Sense labels, in SemCor's layout.")] = None,
    test: Annotated[Path | None, typer.Option(help="Sense labels to score on.")] = None,
    encoder: Annotated[str | None, typer.Option(help="The sentence encoder.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Train or test the scorer of `link --disambiguate`."""
    scores = knowgraft.graph_senses(graph, train=train, test=test, encoder=encoder, force=force)
    print_record(scores, json)


app = group(
    "Build, inspect, compare and embed graphs.",
    build,
    info,
    show,
    diff,
    migrate,
    embed,
    senses,
)
