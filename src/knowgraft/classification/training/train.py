"""Training a classifier: the baselines first, and then a network if it can improve on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from knowgraft._support import processes
from knowgraft.classification.embedding import TextEmbedder
from knowgraft.classification.predictor import ClassifierPredictor
from knowgraft.classification.training.baselines import Baselines
from knowgraft.classification.training.plan import Plan, make_plan
from knowgraft.classification.training.selection import Selection, finish
from knowgraft.classification.training.start import (
    checked_info,
    embedder_for,
    fit_start,
    frozen_encoder,
)
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.training.options import RunOptions, Settings
from knowgraft.network.training.splits import Split
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tasks.encoding.rows import RowEncoder
from knowgraft.tasks.labelling import Labelling

_UNKNOWN_TOKENS = ("[UNK]", "<unk>")


def fit_classifier(
    split: Split,
    graphs: Sequence[Any],
    settings: Settings,
    options: RunOptions,
    only: str | None = None,
) -> ClassifierPredictor:
    """Train a classifier. `only` names a baseline, or the network, to train alone."""
    assert isinstance(split.task, Labelling)
    split = replace(split, task=replace(split.task, windows=not split.task.spans))
    plan = make_plan(split, settings, only)
    if plan.has_network:
        from knowgraft.classification.training.with_network import fit_with_network

        return fit_with_network(plan, split, graphs, settings, options)
    info, baselines = processes.local_first(lambda: _fit_without_network(plan, split, settings))
    selection = Selection(baselines.name, baselines.best, baselines.scores)
    return finish(plan, info, selection, baselines, network=None)


def _fit_without_network(
    plan: Plan, split: Split, settings: Settings
) -> tuple[ModelInfo, Baselines]:
    if plan.earlier:
        info = plan.earlier.info
        embedder = embedder_for(plan, settings, info.tokens)
    else:
        encoder = frozen_encoder(settings.model.encoder, settings)
        tokens = _row_encoder(encoder, plan, settings)
        embedder = TextEmbedder(encoder, tokens)
        info = ModelInfo(
            split.data.task,
            plan.task,
            tokens,
            texts=len(plan.examples[0].texts) if plan.examples else 1,
            columns=split.data.columns,
            about={"encoder": settings.model.encoder},
        )
    info = checked_info(info, plan, split)
    _, baselines = fit_start(plan, split, settings, embedder)
    assert baselines is not None
    about = info.about | {"seed": settings.model.seed, "examples": len(plan.examples)}
    return replace(info, about=about), baselines


def _row_encoder(encoder: SentenceEncoder, plan: Plan, settings: Settings) -> RowEncoder:
    """Return the row encoder that cuts long texts into windows, with the encoder's tokenizer."""
    max_length = settings.tokens.max_length or plan.task.usual_length
    options = replace(settings.tokens, max_length=max_length)
    tokens = RowEncoder(encoder.new_tokenizer(), options, pad_id=0, copy=False)
    ids = [id for id in map(tokens.tokenizer.token_to_id, _UNKNOWN_TOKENS) if id is not None]
    texts = (text for example in plan.examples for text in example.texts)
    tokens.check_vocabulary(texts, ids[0] if ids else None, settings.model.encoder)
    return tokens
