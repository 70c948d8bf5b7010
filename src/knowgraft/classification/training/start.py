"""What every classifier starts from: its frozen encoder, its label matcher and its baselines."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from knowgraft.classification.classifier import FROZEN, NETWORK, TFIDF, Classifier
from knowgraft.classification.embedding import TextEmbedder
from knowgraft.classification.training.baselines import Baselines, fit_baselines, with_popularity
from knowgraft.classification.training.plan import Plan
from knowgraft.classification.training.ridge import MAX_KERNEL_EXAMPLES
from knowgraft.classification.zero_shot import LabelMatcher
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.training.options import Settings
from knowgraft.network.training.splits import Split
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tasks.encoding.rows import RowEncoder


def checked_info(info: ModelInfo, plan: Plan, split: Split) -> ModelInfo:
    """Check the examples, and return `info` with this run's task, metric and graph of labels."""
    for example in (*plan.examples, *split.dev):
        info.check_texts(example)
    info = replace(info, task=plan.task, metric=plan.metric)
    return info.including(split.scheme.graph) if split.scheme else info


def frozen_encoder(name: str, settings: Settings) -> SentenceEncoder:
    """Return the encoder in int8, which runs on the CPU, unless a GPU is asked for by name."""
    device = settings.training.device
    is_quantised = settings.rules.quantises_encoder and device in ("auto", "cpu")
    return SentenceEncoder(
        str(Path(name).resolve()) if Path(name).is_dir() else name,
        config=settings.encoder_config,
        device=device,
        precision="int8" if is_quantised else "fp32",
    )


def embedder_for(plan: Plan, settings: Settings, tokens: RowEncoder) -> TextEmbedder:
    """Return the earlier model's embedder, or a new one that loads its encoder on first use."""
    if plan.earlier and plan.earlier.classifier.embedder:
        return plan.earlier.classifier.embedder
    name = plan.earlier.info.about["encoder"] if plan.earlier else settings.model.encoder
    max_tokens = None if settings.rules.reads_encoder_config else tokens.max_length
    return TextEmbedder(frozen_encoder(name, settings), tokens, max_tokens)


def fit_start(
    plan: Plan, split: Split, settings: Settings, embedder: TextEmbedder
) -> tuple[Classifier, Baselines | None]:
    """Fit all that needs no network. The baselines are skipped where they could not matter."""
    if plan.earlier:
        wants_baselines = not plan.network_only
        start = plan.earlier.classifier
        start = start.for_scheme(split.scheme) if split.scheme else start
        start = replace(
            start, task=plan.task, embedder=embedder if wants_baselines else start.embedder
        )
    else:
        wants_baselines = _wants_baselines(plan, settings)
        start = _new_classifier(plan, split, embedder, wants_baselines)
    # Beside a network that answers alone, TF-IDF is the one floor. It needs no text embedded.
    is_floor = plan.network_only and bool(plan.examples)
    if split.unlabelled and start.matcher and not is_floor:
        start = with_popularity(start, split.unlabelled)

    baselines = None
    if wants_baselines:
        fitted = replace(start, embedder=None, matcher=None) if is_floor else start
        # New examples alone would set the blend's weights against the earlier ones.
        baselines = fit_baselines(
            fitted, split, settings, plan.metric, plan.only, bool(start.linear)
        )
    if baselines and not plan.network_only:
        return baselines.best, baselines
    counts = Counter(name for example in plan.examples for name in plan.task.classes(example))
    return replace(start, label_counts=dict(Counter(start.label_counts) + counts)), baselines


def _wants_baselines(plan: Plan, settings: Settings) -> bool:
    """Tell whether to fit a new model's baselines.

    If the network answers alone, they give only a score to compare with. Large data skips that.
    """
    if plan.only == NETWORK:
        return False
    if not plan.has_network or len(plan.examples) <= MAX_KERNEL_EXAMPLES:
        return True
    return not plan.network_only and settings.rules.blends_large_data


def _new_classifier(
    plan: Plan, split: Split, embedder: TextEmbedder, has_baselines: bool
) -> Classifier:
    """Return an untrained classifier, with a label matcher if the graph's text may help."""
    scheme = split.scheme
    if scheme is None or plan.only in (TFIDF, FROZEN):
        return Classifier(plan.task, scheme, embedder)
    may_help = (has_baselines and not plan.network_only) or bool(split.unlabelled)
    is_wanted = plan.by_id or (scheme.is_mostly_nodes and may_help)
    matcher = LabelMatcher.of(scheme, embedder) if is_wanted else None
    return Classifier(plan.task, scheme, embedder, matcher)
