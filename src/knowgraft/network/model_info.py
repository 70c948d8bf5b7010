"""ModelInfo: what every model has, whichever predictor answers for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import ColumnChoices, Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tasks.base import Task
from knowgraft.tasks.encoding.rows import RowEncoder
from knowgraft.tasks.labels.scheme import Scheme
from knowgraft.text.vocabulary import Vocabulary, is_unfamiliar, learn_vocabulary


class Provenance(TypedDict, total=False):
    """How a model was made."""

    method: str
    encoder: str
    examples: int
    seed: int
    stages: Sequence[object]
    history: Sequence[object]
    dev: float | None
    export: str
    cue_files: Sequence[Sequence[str]]
    """For a tagger with no graph, the name and the content of each of the user's cue files."""
    held_out: Mapping[str, Mapping[str, float | None]]
    """The scores on held-out texts of each source of answers that was tried."""
    answers: str
    """The source that a classifier keeps."""
    linker: str
    """The linker that a tagger starts from."""
    language: str
    """The language of a tagger that has no graph."""
    losses: Mapping[str, Sequence[float]]
    """The first and the last loss of each stage that has an auxiliary objective."""
    taught_by: Mapping[str, Sequence[str]]
    """The graphs that only such stages used, with their licences."""


@dataclass
class ModelInfo:
    """A model's task, tokenizer, graphs and provenance, and how its data is read."""

    task_name: str
    task: Task
    tokens: RowEncoder
    graphs: list[KnowledgeGraph] = field(default_factory=list)
    metric: str = ""
    texts: int | None = None
    """How many texts an example has, if that is fixed."""
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    """The columns of the training data, which are looked for first in later data."""
    about: Provenance = field(default_factory=Provenance)
    vocabulary: Vocabulary | None = None
    """The words of the training texts, if there were enough to tell an unfamiliar text by."""

    def with_about(self, about: Provenance) -> Self:
        """Return a copy with these entries added to the provenance."""
        return replace(self, about=self.about | about)

    def with_vocabulary_of(self, examples: Iterable[Example]) -> Self:
        """Return a copy that knows the words of these training examples."""
        return replace(self, vocabulary=learn_vocabulary("\n".join(e.texts) for e in examples))

    def is_unfamiliar(self, example: Example) -> bool:
        """Tell whether an input is unlike the training texts."""
        return is_unfamiliar("\n".join(example.texts), self.vocabulary)

    def including(self, graph: KnowledgeGraph) -> Self:
        """Return a copy that has `graph` among its graphs."""
        is_new = not any(other is graph for other in self.graphs)
        return replace(self, graphs=[*self.graphs, graph]) if is_new else self

    def graph_number(self, graph: KnowledgeGraph) -> int:
        return next(number for number, other in enumerate(self.graphs) if other is graph)

    def examples(
        self,
        data: Any,
        *,
        labelled: bool,
        keep: bool = False,
        scheme: Scheme | None = None,
        **reading: Any,
    ) -> Iterable[Example]:
        """Read data for this task, with its labels spelt as `scheme` spells them.

        `reading` takes the fields of `DataOptions`.
        """
        chosen = options.build(DataOptions, reading)
        if chosen.task not in (None, self.task_name):
            raise KnowgraftError(f"The model's task is {self.task_name}, not {chosen.task}.")
        chosen = replace(chosen, task=self.task_name)
        if not labelled:
            opened = open_data(data, chosen, labelled=False, remembered=self.columns, keep=keep)
            return opened.examples
        examples = list(read_data(data, chosen, self.columns, self.task.labels).examples)
        if scheme:
            examples = scheme.normalize_labels(examples)
        self.task.check_test_set(examples)
        return examples

    def check_texts(self, example: Example) -> None:
        """Refuse a single text where the model takes pairs, and the reverse."""
        if self.texts not in (None, len(example.texts)):
            wanted, hint = ("a pair of texts", "both") if self.texts == 2 else ("one text", "one")
            raise KnowgraftError(
                f"{example.where}: the model takes {wanted}, but this has {len(example.texts)}. "
                f"Give {hint}; in a table, use --text-column and --pair-column."
            )
