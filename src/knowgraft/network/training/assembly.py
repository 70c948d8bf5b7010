"""Building a network from an encoder, grafts and graphs. All checks come before the slow work."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cache
from typing import Any

import numpy as np

from knowgraft._support import options
from knowgraft._support.devices import seed_random_state
from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.pretrained import load_encoder, load_tokenizer
from knowgraft._support.report import log
from knowgraft.data.examples import Data, Example
from knowgraft.graph.opening import open_graph
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import embed
from knowgraft.graph.vectors.importing import word_graph
from knowgraft.graph.vectors.sets import VectorSet
from knowgraft.graph.vectors.text import TextVectors
from knowgraft.linking.misspellings import is_lexical
from knowgraft.network.config import KnowgraftConfig
from knowgraft.network.features.channel import Channel
from knowgraft.network.features.requests import LOWER_LAYERS, AddedFactOptions, ChannelSpec, Request
from knowgraft.network.methods import METHODS, graft_names
from knowgraft.network.model import KnowgraftModel
from knowgraft.network.probe import check_compatibility
from knowgraft.network.processor import Processor
from knowgraft.network.training.options import DEFAULT_METHOD, Settings
from knowgraft.network.training.splits import no_links_error
from knowgraft.scoring.truncated_encoder import truncate_encoder
from knowgraft.tasks.base import Task
from knowgraft.tasks.encoding.causal import with_boundaries
from knowgraft.tasks.encoding.rows import RowEncoder

_MIN_TOKENS, _MIN_WINDOW = 8, 64


class Assembly:
    """The parts of a new network. Link the data with its `processor`, and then call `build`."""

    def __init__(
        self,
        settings: Settings,
        graphs: Sequence[Any],
        data: Data,
        task: Task,
        encoder: Any = None,
        tokenizer: Any = None,
    ) -> None:
        self.settings, chosen = settings, settings.model
        self.method = chosen.method or (DEFAULT_METHOD if graphs else "plain")
        self.grafts = _graft_options(self.method, settings, task, bool(graphs))
        metric = chosen.metric or data.metric or task.metrics[0]
        if metric not in task.metrics:
            raise unknown("metric", metric, task.metrics)
        self._examples = examples = list(data.examples)
        self.class_weights = task.class_weights(examples) if chosen.class_weights else None
        if chosen.class_weights and not self.class_weights:
            raise KnowgraftError(f"Class weights do not apply to the task {data.task}.")
        opened = self._open_graphs(graphs)

        seed_random_state(chosen.seed)
        self.tokenizer = tokenizer = tokenizer or load_tokenizer(chosen.encoder)
        self.encoder = encoder or load_encoder(chosen.encoder)
        self.abilities = check_compatibility(
            self.encoder, chosen.encoder, self.method, self.grafts, settings.rules.causal_attention
        )
        added = sum(o.tokens for o in self.grafts.values() if isinstance(o, AddedFactOptions))
        causal = self.abilities.causal
        tokens = make_row_encoder(tokenizer, self.encoder, settings, task, examples, added, causal)
        self.processor = Processor(
            data.task,
            task,
            tokens,
            opened,
            metric,
            texts=len(examples[0].texts) if examples else None,
            columns=data.columns,
            about={"method": self.method, "encoder": chosen.encoder},
            channels=self._channels(opened, tokens),
        )

    def build(
        self,
        processor: Processor,
        linked: Sequence[np.ndarray] = (),
        *,
        head: bool = True,
        anchors: int = 0,
        label_width: int = 0,
        default_pooling: str | None = None,
    ) -> KnowgraftModel:
        """Give the processor's channels their vectors, and build the network.

        `linked` has each channel's entities in the data. With `anchors`, the head is a `NodeHead`.
        """
        self._attach_vectors(processor, linked)
        if self.settings.rules.weighs_windows and self._examples and not anchors:
            self._set_window(processor)
        processor.use_device(self.settings.training.device)
        processor.prefetch(linked)

        seed_random_state(self.settings.model.seed)
        default_pooling = default_pooling or ("last" if self.abilities.causal else "mean")
        config = KnowgraftConfig(
            encoder_config=self.encoder.config.to_dict(),
            grafts=[{"name": name, "options": asdict(o)} for name, o in self.grafts.items()],
            channels=[asdict(channel.spec) for channel in processor.channels],
            head=processor.task.head if head else None,
            outputs=anchors or processor.task.outputs,
            spans=processor.task.spans,
            node_head=anchors > 0,
            label_width=label_width,
            pooling=self.settings.model.pooling or default_pooling,
            class_weights=self.class_weights,
            first_position=self.abilities.first_position,
            route=self.abilities.route,
            causal=self.abilities.causal,
        )
        network = KnowgraftModel(config, self.encoder)
        seed_random_state(self.settings.model.seed)
        network.init_head_like_plain()
        return network.to(self.encoder.device)

    def _attach_vectors(self, processor: Processor, linked: Sequence[np.ndarray]) -> None:
        by_graph: dict[int, np.ndarray] = {}
        for channel, entities in zip(processor.channels, linked, strict=False):
            number = channel.spec.graph
            by_graph[number] = np.union1d(by_graph.get(number, entities), entities)
        for number, entities in by_graph.items():
            if not len(entities) and processor.edit is None:
                raise no_links_error(processor.graphs[number], "data info")

        @cache
        def vectors(number: int, name: str) -> VectorSet:
            graph = processor.graphs[number]
            if name == LOWER_LAYERS:
                return TextVectors(graph, truncate_encoder(self.encoder, self.tokenizer))
            return embed.open_or_build(graph, name, by_graph.get(number))

        for channel in processor.channels:
            if name := channel.spec.request.vectors:
                channel.vectors = vectors(channel.spec.graph, name)
                channel.spec = replace(channel.spec, width=channel.vectors.width)

    def _open_graphs(self, graphs: Sequence[Any]) -> list[KnowledgeGraph]:
        chosen = self.settings.model
        if not self.grafts:
            return []
        opened = [open_graph(graph, GraphOptions(language=chosen.language)) for graph in graphs]
        if any(METHODS[name].reads_word_vectors for name in self.grafts):
            words = [word_graph(path, chosen.language) for path in chosen.word_vectors]
            opened += [graph.with_link_rules(self.settings.rules.link_rules) for graph in words]
        return opened

    def _channels(self, graphs: list[KnowledgeGraph], tokens: RowEncoder) -> list[Channel]:
        channels = []
        for graft, (name, graft_options) in enumerate(self.grafts.items()):
            for index, graph in enumerate(graphs):
                offered = graph.about.kind != "words" or METHODS[name].reads_word_vectors
                if offered and (request := METHODS[name].request(graft_options, graph)):
                    request = self._resolve(request, graph, name)
                    spec = ChannelSpec(graft, index, request, _edge_types(graph, request))
                    channels.append(Channel(spec, graph, tokens, None))
        # Channels that the trained model drops come last, so that the others keep their numbers.
        return sorted(channels, key=lambda channel: channel.spec.request.lessons_only)

    def _resolve(self, request: Request, graph: KnowledgeGraph, method: str) -> Request:
        """Name the request's vectors, and give it the run's linker unless it chose another."""
        if request.vectors and request.vectors != LOWER_LAYERS:
            request = replace(request, vectors=embed.resolve_name(graph, request.vectors))
        if request.words:
            request = replace(request, words_first=self.abilities.causal)
        linker = self.settings.model.linker
        if linker and request.link.linker == "exact" and graph.about.kind != "words":
            request = replace(request, link=replace(request.link, linker=linker))
        if method == DEFAULT_METHOD and not linker and not is_lexical(graph):
            request = replace(request, mends_spelling=self.settings.rules.mends_spelling)
        return request

    def _set_window(self, processor: Processor) -> None:
        """Make `graft` read a long text in short windows, if it learns from short texts alone."""
        if processor.task.head != "class" or processor.texts != 1 or not processor.pools_windows:
            return
        if DEFAULT_METHOD not in self.grafts or all(map(is_lexical, processor.graphs)):
            return
        tokens = processor.tokens
        longest = max(len(tokens.pieces(example.texts[0]).ids) for example in self._examples)
        if longest > tokens.room(1):
            return
        window = min(max(2 * longest, _MIN_WINDOW), tokens.max_length)
        for channel in processor.channels:
            request = replace(channel.spec.request, window=window)
            channel.spec = replace(channel.spec, request=request)


def _graft_options(method: str, settings: Settings, task: Task, has_graphs: bool) -> dict[str, Any]:

    def build(name: str) -> Any:
        values = settings.rules.graft_defaults.get(name, {})
        if task.head == "choice":
            values = {**values, **METHODS[name].among_choices}
        return options.build(METHODS[name].Options, values | settings.grafts.get(name, {}), name)

    for name in settings.grafts:
        build(name)  # mistakes are refused even in the options of a method that is not used
    names = graft_names(method)
    has_words = bool(settings.model.word_vectors)
    for name in names:
        if not has_graphs and not (has_words and METHODS[name].reads_word_vectors):
            raise KnowgraftError(f"The method {name} needs a graph. Give one with --graph.")
    if has_words and not any(METHODS[name].reads_word_vectors for name in names):
        log.warning(f"The method {method} does not use the word vectors. They are for tdlr.")
    return {name: build(name) for name in names}


def make_row_encoder(
    tokenizer: Any,
    encoder: Any,
    settings: Settings,
    task: Task,
    examples: Sequence[Example],
    added: int = 0,
    causal: bool = False,
) -> RowEncoder:
    """Return the row encoder for a task. `added` positions are kept free for facts."""
    name, chosen = settings.model.encoder, settings.tokens
    # RoBERTa's family keeps its first two positions for padding.
    positions = getattr(encoder.config, "max_position_embeddings", 0)
    reserved = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1) + 1
    limit = min(positions - reserved if positions > 0 else 10**6, tokenizer.model_max_length)
    if (needed := chosen.max_length or _MIN_TOKENS) + added > limit:
        facts = f" and {added} of facts (see --set facts.tokens)" if added else ""
        raise KnowgraftError(
            f"{name} takes at most {limit} tokens, not {needed}{facts}. Lower --max-length."
        )
    chosen = replace(chosen, max_length=chosen.max_length or min(task.usual_length, limit - added))
    backend = with_boundaries(tokenizer) if causal else tokenizer.backend_tokenizer
    tokens = RowEncoder(backend, chosen, tokenizer.pad_token_id or 0)
    texts = (text for example in examples for text in example.texts)
    tokens.check_vocabulary(texts, tokenizer.unk_token_id, name)
    return tokens


def _edge_types(graph: KnowledgeGraph, request: Request) -> tuple[str, ...]:
    if not (request.hops or request.pairs or request.lessons_only):
        return ()
    types = graph.both_ways(request.relations)
    if graph.about.relations and request.relations and not types:
        raise KnowgraftError(
            f"{graph.name} has none of the relations {listing(request.relations)}. "
            f"It has: {listing(graph.about.relations)}."
        )
    return tuple(types)
