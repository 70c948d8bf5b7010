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
DECISIONS_HELP = "A table of phrases with their ids, or no. Repeats, and later files win."


@dataclass(frozen=True)
class GraphOptions(TableOptions):
    format: str | None = option(None, "The sources' format, where detection cannot tell.")
    name: str | None = option(None, "The graph's name. By default, the first source's.")
    language: Languages = option(
        None, "A language of the names to keep, and of the texts to link. By default, detected."
    )
    licence: str | None = option(None, "The graph's licence, for model cards.")
    relations: tuple[str, ...] = option((), "Keep only this relation.", flag="--relation")
    skip_relations: tuple[str, ...] = option((), "Leave out this relation.", flag="--skip-relation")
    vocabularies: tuple[str, ...] = option(
        (), "Keep only this source vocabulary or id prefix.", flag="--vocabulary"
    )
    types: tuple[str, ...] = option(
        (), "Keep only entities of this type, or below this entity.", flag="--type"
    )
    min_weight: float | None = option(
        None, "Leave out edges below this weight or confidence (NELL: 0.9 by default)."
    )
    aliases: str | list | dict | None = option(
        None, "Decisions to build in, whose phrases become names: an id or label, then an alias."
    )
    never_link: str | None = option(None, "A file of terms never to link, one on each line.")
    head_column: str | None = option(None, "Triple table: the head's column.")
    relation_column: str | None = option(None, "Triple table: the relation's column.")
    tail_column: str | None = option(None, "Triple table: the tail's column.")
    id_column: str | None = option(None, "Term table: the id's column.")
    name_column: str | None = option(None, "Term table: the name's column.")
    synonyms_column: str | None = option(None, "Term table: the synonyms' column.")
    definition_column: str | None = option(None, "Term table: the definition's column.")
    parents_column: str | None = option(None, "Term table: the parents' column.")
    list_separator: str | None = option(None, "Term table: what divides the items in a cell.")
    synonym_scopes: tuple[Scope, ...] = option(
        (), "In an ontology, keep only the synonyms of this scope.", flag="--synonym-scope"
    )
    separate_ids: bool | None = option(
        None, "Whether each table, or column, numbers its own things. By default, if ids clash."
    )

    def __post_init__(self) -> None:
        standard_tags(self.language)  # an unknown tag is refused before any source is read

    def to_keep(self) -> dict[str, Any]:
        """Return the options that were set, and that hold for a new version of the sources."""
        values = asdict(self).items()
        return {k: value for k, value in values if value not in (None, ()) and k not in _NOT_KEPT}
