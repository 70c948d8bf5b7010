"""The options of `graph build`."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from knowgraft._support.files.table import TableOptions
from knowgraft._support.options import option
from knowgraft.text.language import Languages, standard_tags

Scope = Literal["exact", "narrow", "broad", "related"]
"""What a synonym means beside its entity's label. A broad synonym means more than the entity."""
FILTERS = "relations skip_relations vocabularies types min_weight synonym_scopes licence".split()
"""The options that mean the same whatever the format of the sources."""
_NOT_KEPT = ("name", "language", "encoding", "aliases", "never_link")
DECISIONS_HELP = (
    'A table that gives each phrase its id, or "no" to never link it. Can be repeated; a later '
    "file wins."
)
LANGUAGE_HELP = (
    "The graph's language, such as en or de. By default it is detected. A built graph folder keeps "
    "its own."
)


@dataclass(frozen=True)
class GraphOptions(TableOptions):
    format: str | None = option(
        None, "The sources' format, such as obo or triples. By default it is detected."
    )
    name: str | None = option(None, "The graph's name. By default, the first source's.")
    language: Languages = option(
        None,
        "The language of the names to keep and of the texts to link, such as en or de. By "
        "default it is detected.",
    )
    licence: str | None = option(None, "The graph's licence, for model cards.")
    relations: tuple[str, ...] = option(
        (), "Keep only this relation. Can be repeated.", flag="--relation"
    )
    skip_relations: tuple[str, ...] = option(
        (), "Leave out this relation. Can be repeated.", flag="--skip-relation"
    )
    vocabularies: tuple[str, ...] = option(
        (), "Keep only this source vocabulary or id prefix. Can be repeated.", flag="--vocabulary"
    )
    types: tuple[str, ...] = option(
        (),
        "Keep only the entities of this type, or those below this entity. Can be repeated.",
        flag="--type",
    )
    min_weight: float | None = option(
        None, "Leave out edges below this weight or confidence (NELL: 0.9 by default)."
    )
    aliases: str | list | dict | None = option(
        None,
        "A table of further names, with an id or label and then an alias in each row. A table of "
        "decisions also works.",
    )
    never_link: str | None = option(None, "A file of terms never to link, one on each line.")
    head_column: str | None = option(None, "In a table of triples, the column of heads.")
    relation_column: str | None = option(None, "In a table of triples, the column of relations.")
    tail_column: str | None = option(None, "In a table of triples, the column of tails.")
    id_column: str | None = option(None, "In a table of terms, the column of ids.")
    name_column: str | None = option(None, "In a table of terms, the column of names.")
    synonyms_column: str | None = option(None, "In a table of terms, the column of synonyms.")
    definition_column: str | None = option(None, "In a table of terms, the column of definitions.")
    parents_column: str | None = option(None, "In a table of terms, the column of parents.")
    list_separator: str | None = option(
        None, "In a table of terms, the character between the items in a cell."
    )
    synonym_scopes: tuple[Scope, ...] = option(
        (), "In an ontology, keep only the synonyms of this scope.", flag="--synonym-scope"
    )
    separate_ids: bool | None = option(
        None,
        "Whether the same id in two tables or columns means two things. By default it does if "
        "the ids clash.",
    )

    def __post_init__(self) -> None:
        standard_tags(self.language)  # an unknown tag is refused before any source is read

    def to_keep(self) -> dict[str, Any]:
        """Return the options that were set, and that hold for a new version of the sources."""
        values = asdict(self).items()
        return {k: value for k, value in values if value not in (None, ()) and k not in _NOT_KEPT}
