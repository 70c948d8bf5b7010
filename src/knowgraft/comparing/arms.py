"""The arms of a comparison: methods, and the controls that take their knowledge away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.cache import digest
from knowgraft.comparing.options import CompareOptions
from knowgraft.data.examples import Example
from knowgraft.linking.mentions import Mention
from knowgraft.network.features.channel import Channel, Edit, no_links
from knowgraft.network.methods import graft_names, learns_from_raw_text
from knowgraft.network.processor import Processor
from knowgraft.network.training import recipes
from knowgraft.network.training.options import DEFAULT_METHOD, TAUGHT, Settings
from knowgraft.tagging.training.train import requested_source
from knowgraft.tasks.labels.scheme import Scheme

CONTROLS = ("shuffled", "unlinked")
SHUFFLED_LABELS = "shuffled-labels"
"""The control in which each label is given another label's text."""
BASELINE_PREFIX = "floor:"
"""The start of a baseline's name. A baseline has no network, and is run only once."""


@dataclass(frozen=True)
class Arm:
    name: str
    settings: Settings
    graphs: list[Any]
    control: str | None = None

    @property
    def is_tagger(self) -> bool:
        """Whether it trains a tagger from the graph, and does not only feed a network."""
        return requested_source(self.settings) != "network"

    @property
    def reads_unlabelled(self) -> bool:
        return self.is_tagger or learns_from_raw_text(self.settings.model.method)

    @property
    def baseline(self) -> str | None:
        return self.name.split(":")[1] if self.name.startswith(BASELINE_PREFIX) else None

    def with_model(self, **changes: Any) -> "Arm":
        """Return a copy with some of its `ModelOptions` changed."""
        model = replace(self.settings.model, **changes)
        return replace(self, settings=replace(self.settings, model=model))

    @property
    def grafts(self) -> list[str]:
        return [] if self.is_tagger else graft_names(self.settings.model.method or "plain")


def plan_arms(
    chosen: CompareOptions,
    graphs: list[Any],
    recipe: str | Path | None,
    options: Mapping[str, Any],
    custom: Mapping[str, Any],
    is_tagging: bool,
    scheme: Scheme | None,
) -> list[Arm]:
    """Return plain, the methods, the `custom` arms (see `compare`'s `arms`) and their controls."""
    shared = recipes.resolve(recipe, options)
    methods = comma_list(chosen.methods)
    if not methods and not custom:
        methods = [shared.model.method or DEFAULT_METHOD]
        if is_tagging and graphs and not (shared.model.method or recipe):
            methods.append(TAUGHT)
    described: dict[str, dict[str, Any]] = {name: {"method": name} for name in ["plain", *methods]}
    for name, given in custom.items():
        if ":" in name:
            raise KnowgraftError(f"An arm's name cannot hold a colon, as {name!r} does.")
        if isinstance(given, Mapping):
            described[name] = dict(given)
        elif given in recipes.recipe_names():
            described[name] = {"recipe": given}
        else:
            described[name] = recipes.read_recipe(given)
    controlled = list(described) if chosen.controls is None else comma_list(chosen.controls)
    for name in set(controlled).difference([*described, "none"]):
        raise unknown("arm", name, described)

    arms = []
    for name, values in described.items():
        layers = options, {"graphs": graphs}, values.pop("recipe", None), values
        settings, arm_graphs = recipes.resolve_with_graphs(recipe, *layers)
        method = settings.model.method or (DEFAULT_METHOD if arm_graphs else "plain")
        arm = Arm(name, settings, arm_graphs).with_model(method=method)
        arms.append(arm)
        if name in controlled and method != "plain":
            arms += [replace(arm, name=f"{name}:{kind}", control=kind) for kind in CONTROLS]
        if name in controlled and scheme and scheme.by_id:
            arms.append(replace(arm, name=f"{name}:{SHUFFLED_LABELS}", control=SHUFFLED_LABELS))
    return arms


def tagging_baselines(arms: Sequence[Arm]) -> list[Arm]:
    """Return the linker alone, and the linker with its corrected lexicon, if an arm has a graph."""
    return [
        Arm(BASELINE_PREFIX + name, arm.settings, arm.graphs).with_model(method=name)
        for arm in [arm for arm in arms if arm.graphs][:1]
        for name in ("linker", "lexicon")
    ]


def linear_baselines(plain: Arm, scheme: Scheme | None) -> list[Arm]:
    """Return TF-IDF, the frozen encoder and, where labels are nodes, the models that use them."""
    controls: dict[str, str | None] = {"tfidf": None, "frozen": None}
    if scheme is not None and scheme.is_mostly_nodes:
        controls |= {"graph": None, "linear": None, f"linear:{SHUFFLED_LABELS}": SHUFFLED_LABELS}
    return [
        replace(plain, name=BASELINE_PREFIX + name, control=control)
        for name, control in controls.items()
    ]


def comma_list(values: Sequence[object]) -> list[str]:
    return [item.strip() for value in values for item in str(value).split(",") if item.strip()]


def control_edit(
    processor: Processor, control: str | None, examples: Sequence[Example], seed: int
) -> Edit | None:
    """Return the edit that a control makes to the network's links."""
    if control == "unlinked":
        return no_links
    return Shuffle(processor, examples, seed) if control == "shuffled" else None


class Shuffle:
    """An edit that keeps each mention and its priors, and gives it entities drawn at random.

    They are drawn from those that the training data links to, so they are as likely to have
    vectors and neighbours as the true ones. The draw depends on the seed and the example's id:
    were it the same for a word everywhere, the random entity would become a name for that word.
    """

    def __init__(self, processor: Processor, examples: Sequence[Example], seed: int) -> None:
        self.seed = seed
        self.pools = {
            id(channel): _linked_entities(channel, examples) for channel in processor.channels
        }

    def __call__(
        self, channel: Channel, example: Example, text: str, mentions: list[Mention]
    ) -> list[Mention]:
        seed = int(digest(self.seed, example.id, text, channel.spec.graph), 16)
        draw, pool = np.random.default_rng(seed).choice, self.pools[id(channel)]
        return [m._replace(entities=tuple(draw(pool, len(m.entities)).tolist())) for m in mentions]


def _linked_entities(channel: Channel, examples: Sequence[Example]) -> np.ndarray:
    """Return the entities that the examples link to, or the first entity if there are none."""
    entities = {
        entity
        for example in examples
        for text in example.segments
        for mention in channel.mentions(example, text)
        for entity in mention.entities
    }
    return np.array(sorted(entities) or [0])
