"""The options of `train`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from knowgraft._support.options import option
from knowgraft.data.options import DataOptions
from knowgraft.scoring.encoder_config import EncoderConfig
from knowgraft.tasks.encoding.rows import TokenOptions
from knowgraft.text.language import Languages

if TYPE_CHECKING:
    from knowgraft.network.features.channel import Edit
    from knowgraft.network.processor import Processor

DEFAULT_METHOD = "graft"
TAUGHT = "taught"
"""The default for tagging with a graph: the linker, corrected by the labels and by a network."""
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class ModelOptions:
    method: str | None = option(
        None,
        "plain, graft, facts, kelm, tdlr, ktnet, skg, kbert, ernie, knowbert, cokebert, luke, "
        "kadapter, kepler, colake, wklm or jaket, or several joined by +. For tagging also "
        "taught, lexicon or linker.",
    )
    encoder: str = option(DEFAULT_ENCODER, "A model's name on Hugging Face, or a folder.")
    word_vectors: tuple[str, ...] = option((), "A word2vec, GloVe or Numberbatch file, for tdlr.")
    language: Languages = option(
        None, "A language of graphs built from their sources. By default, detected."
    )
    pooling: Literal["mean", "cls", "last"] | None = option(
        None,
        "What a head reads of a whole row. By default the mean, or a causal model's last token.",
    )
    metric: str | None = option(None, "The score that picks the best step, and that `score` is.")
    class_weights: bool = option(False, "Weigh the classes equally in the loss.")
    seed: int = option(0, "The seed of the weights, the order of examples and the split.", low=0)
    linker: str | None = option(None, "By default exact for grafts, and approximate for a tagger.")
    labels: tuple[str, ...] = option(
        (),
        "What may be answered: seen (DATA's classes; the default), all, leaves, under:ID, or "
        "a file of ids. Repeats.",
    )
    cues: tuple[str, ...] = option(
        (), "For a tagger, a file of your own cues for negation. Repeats."
    )
    fast: bool = option(False, "Stop at the linear models, which take seconds.")
    from_model: str | None = option(
        None, "A model to train again, on all that it learnt from and DATA.", flag="--from"
    )


@dataclass(frozen=True)
class TrainOptions:
    max_examples: int | None = option(None, "Training examples to use, the dev set apart.", low=1)
    dev_fraction: float = option(
        0.1, "The share held out without --dev; 0 for none.", low=0, high=0.5
    )
    epochs: int | None = option(None, "The most passes over the data in each stage.", low=1)
    main_epochs: int | None = option(None, "Passes of the main stage.", low=1)
    frozen_epochs: int | None = option(None, "Passes with the encoder frozen; 0 for none.", low=0)
    steps: int | None = option(None, "The most updates of the main stage.", low=1)
    frozen_steps: int | None = option(None, "The most updates of the frozen stage.", low=1)
    batch_size: int | None = option(None, "Examples in an update.", low=1)
    accumulation: int = option(1, "Split each update into this many passes, to save memory.", low=1)
    learning_rate: float | None = option(None, "The encoder's rate. By default, by width.", low=0)
    new_learning_rate: float = option(1e-3, "The main stage's rate for grafts and head.", low=0)
    frozen_learning_rate: float = option(1e-3, "Their rate while the encoder is frozen.", low=0)
    warmup: float = option(0.1, "The share of a stage over which the rate rises.", low=0, high=1)
    weight_decay: float = option(0.01, "AdamW's weight decay.", low=0)
    eval_steps: int | None = option(
        None, "Updates between scorings of dev. Else each epoch.", low=1
    )
    patience: int | None = option(None, "Scorings below the best that end a stage.", low=1)
    lora: bool = option(False, "Train LoRA adapters in place of the encoder.")
    lora_rank: int = option(16, "The adapters' rank.", low=1)
    precision: Literal["auto", "fp32", "bf16"] = option("auto", "bf16 where it is fast, if auto.")
    device: str = option("auto", "auto, cpu, cuda or mps.")
    activation_checkpointing: bool = option(False, "Recompute activations, to save memory.")
    checkpoint_seconds: float = option(120.0, "Time between checkpoints for --resume.", low=0)


@dataclass(frozen=True)
class TrainingRules:
    """Choices that no option sets. A checkpoint stores them, and a resumed run keeps them."""

    network_only: bool = False
    """Whether a network is trained alone, and never inside a tagger or a classifier."""
    nested_spans: bool = True
    tunes_multiresponse: bool = True
    """Whether that task chooses a passage's sentences, and its threshold."""
    causal_attention: bool = True
    """Whether a causal encoder stays causal under grafts."""
    reads_encoder_config: bool = True
    """Whether a classifier's frozen encoder has its own pooling and prompts, or a plain mean."""
    quantises_encoder: bool = True
    """Whether a classifier's frozen encoder runs in int8."""
    seeds_stages_by_name: bool = True
    """Whether a stage's random stream follows from its name, or else from its position."""
    encoder_by_language: bool = True
    """Whether a classifier's default encoder is multilingual outside English."""
    frozen_tagger: bool = False
    """Whether a tagger starts from the linker's frozen weights, and never from exact matching,
    and has the English encoder in any language.
    """
    mends_spelling: bool = True
    """Whether `graft` links misspelt names of a graph that is not lexical."""
    weighs_windows: bool = True
    """Whether `graft`, trained on short texts, weighs a long text's windows by their links."""
    link_rules: dict[str, bool] = field(default_factory=dict)
    """Overrides the graphs' linking rules, as a graph may be built again before a run resumes."""
    graft_defaults: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Overrides the defaults of each method's options."""
    recipe_overrides: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Overrides entries of the built-in recipes."""
    implied_options: dict[str, Any] = field(default_factory=dict)
    """Values that count as defaults in the digest that identifies the run."""


@dataclass(frozen=True)
class Settings:
    """All the options of one run."""

    model: ModelOptions
    training: TrainOptions
    tokens: TokenOptions
    data: DataOptions
    grafts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The options of each method, by its name."""
    given: tuple[str, ...] = ()
    """The options that the user or a recipe set, and "recipe" if there is one."""
    rules: TrainingRules = field(default_factory=TrainingRules)

    @property
    def encoder_config(self) -> EncoderConfig | None:
        """How a classifier reads its frozen encoder. None means as the encoder's own files say."""
        return None if self.rules.reads_encoder_config else EncoderConfig()


@dataclass(frozen=True)
class RunOptions:
    """How a run is carried out, apart from the user's `Settings`."""

    out: Path | None = None
    """The model's folder, beside which checkpoints are kept."""
    resume: bool = False
    make_edit: Callable[["Processor"], "Edit | None"] | None = None
    """Makes the function that alters the links, for a control in a comparison."""
    frozen_stage: bool = False
    """Whether to add a frozen stage. By default only grafts on top of the encoder get one."""


GROUPS = (ModelOptions, TrainOptions, TokenOptions, DataOptions)
