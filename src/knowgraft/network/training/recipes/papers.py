"""The rows of the papers' tables, so that a run can say which of them it repeats."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

from knowgraft._support.errors import listing
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.training.options import Settings
from knowgraft.network.training.recipes import resolve

WORDNET, NELL, CONCEPTNET, WORDS = "WordNet", "NELL", "ConceptNet", "word vectors"
SOURCES = {
    WORDNET: "--graph wordnet",
    NELL: "--graph FILE, from http://rtw.ml.cmu.edu/rtw/resources",
    CONCEPTNET: "--graph FILE, from "
    "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz",
    WORDS: "--word-vectors FILE, from https://code.google.com/archive/p/word2vec/ and "
    "https://conceptnet.s3.amazonaws.com/downloads/2019/numberbatch/numberbatch-en-19.08.txt.gz",
}
"""How to give each of the papers' graphs, and where it comes from."""
_KINDS = {"wordnet": WORDNET, "nell": NELL, "words": WORDS}
_NEUTRAL_OPTIONS = {
    "accumulation",
    "activation_checkpointing",
    "checkpoint_seconds",
    "cut_passages",
    "device",
    "precision",
}
"""The options of training that do not take a run further from its paper."""


class PaperRow(NamedTuple):
    table: int | None
    """None where we have not seen the paper's table."""
    name: str
    method: str
    graphs: tuple[str, ...] = ()
    encoder: str = "bert-large"


_BOTH, _TDLR_GRAPHS = (WORDNET, NELL), (WORDNET, CONCEPTNET, WORDS)
ROWS = {
    "kelm-record": [
        PaperRow(1, "BERT-large", "plain"),
        PaperRow(1, "SKG", "skg", (WORDNET, CONCEPTNET)),
        PaperRow(1, "KT-NET, WordNet", "ktnet", (WORDNET,)),
        PaperRow(1, "KT-NET, NELL", "ktnet", (NELL,)),
        PaperRow(1, "KT-NET, both", "ktnet", _BOTH),
        PaperRow(1, "KELM, WordNet", "kelm", (WORDNET,)),
        PaperRow(1, "KELM, NELL", "kelm", (NELL,)),
        PaperRow(1, "KELM, both", "kelm", _BOTH),
        PaperRow(7, "RoBERTa-large", "plain", (), "roberta-large"),
        PaperRow(7, "KELM on RoBERTa-large, both", "kelm", _BOTH, "roberta-large"),
    ],
    "kelm-multirc": [
        PaperRow(2, "BERT-large", "plain"),
        PaperRow(2, "KT-NET, both", "ktnet", _BOTH),
        PaperRow(2, "KELM, WordNet", "kelm", (WORDNET,)),
        PaperRow(2, "KELM, NELL", "kelm", (NELL,)),
        PaperRow(2, "KELM, both", "kelm", _BOTH),
    ],
    "kelm-copa": [
        PaperRow(6, "BERT-large", "plain"),
        PaperRow(6, "KELM, WordNet", "kelm", (WORDNET,)),
    ],
    "kelm-squad": [
        PaperRow(8, "BERT-large", "plain"),
        PaperRow(8, "KT-NET, WordNet", "ktnet", (WORDNET,)),
        PaperRow(8, "KELM, WordNet", "kelm", (WORDNET,)),
    ],
    "tdlr-glue": [
        PaperRow(None, "BERT-base", "plain", (), "bert-base"),
        PaperRow(None, "TDLR on BERT-base", "tdlr", _TDLR_GRAPHS, "bert-base"),
        PaperRow(None, "BERT-large", "plain"),
        PaperRow(None, "TDLR on BERT-large", "tdlr", _TDLR_GRAPHS),
    ],
}
"""The rows that each built-in recipe can repeat."""


def describe_run(recipe: str, settings: Settings, graphs: Sequence[KnowledgeGraph]) -> list[str]:
    """Say which row of its paper a run repeats, and how to get the graphs that it lacks."""
    paper, chosen = recipe.split("-")[0].upper(), settings.model
    used = {*map(_graph_name, graphs), *([WORDS] if chosen.word_vectors else [])}
    if chosen.method == "plain":
        used = set()
    rows = [row for row in ROWS[recipe] if row.method == chosen.method]
    if matching := [row for row in rows if set(row.graphs) == used]:
        row = max(matching, key=lambda row: _has_encoder(settings, row))
        changed = ["encoder"] * (not _has_encoder(settings, row)) + _changes(recipe, settings)
        changes = f", but with other settings: {listing(changed)}" if changed else ""
        place = f"Table {row.table}" if row.table else "experiments"
        lines = [f'This run repeats the row "{row.name}" of {paper}\'s {place}{changes}.']
    else:
        knowledge = f" with {listing(sorted(used))}" if used else ""
        lines = [f"This run repeats no row of the {paper} paper: it is {chosen.method}{knowledge}."]
    wanted = dict.fromkeys(name for row in rows for name in row.graphs if name not in used)
    if wanted:
        sources = "; ".join(f"{name} ({SOURCES[name]})" for name in wanted)
        lines.append(f"The paper also uses {sources}. List every graph that you want.")
    return lines


def _graph_name(graph: KnowledgeGraph) -> str:
    """Return the papers' name for a graph, or else its own."""
    about = graph.about
    if any(CONCEPTNET.lower() in text.lower() for text in (about.name, *about.licences)):
        return CONCEPTNET
    return _KINDS.get(about.kind, about.name)


def _has_encoder(settings: Settings, row: PaperRow) -> bool:
    return settings.model.encoder.rstrip("/").rpartition("/")[2].startswith(row.encoder)


def _changes(recipe: str, settings: Settings) -> list[str]:
    """List the options in which a run differs from its recipe."""

    def values(own: Settings) -> dict[str, object]:
        found = asdict(own.training) | asdict(own.tokens)
        found |= {name: getattr(own.model, name) for name in ("pooling", "linker", "class_weights")}
        for method, options in own.grafts.items():
            found |= {f"{method}.{name}": value for name, value in options.items()}
        return found

    usual = values(resolve(recipe, rules=settings.rules))
    changed = [name for name, value in values(settings).items() if value != usual.get(name)]
    return [name for name in changed if name not in _NEUTRAL_OPTIONS]
