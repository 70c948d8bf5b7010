"""The options of `train`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from knowgraft._support.options import option
from knowgraft.data.options import DataOptions
from knowgraft.graph.options import LANGUAGE_HELP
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
        "How the graph is used: plain (not at all), graft, facts, kelm, tdlr, ktnet, skg, kbert, "
        "ernie, knowbert, cokebert, luke, kadapter, kepler, colake, wklm or jaket. Join several "
        "with +. Tagging also has taught, lexicon and linker.",
    )
    encoder: str = option(
        DEFAULT_ENCODER, "The pretrained encoder: a name on Hugging Face, or a folder."
    )
    word_vectors: tuple[str, ...] = option((), "A word2vec, GloVe or Numberbatch file, for tdlr.")
    language: Languages = option(None, LANGUAGE_HELP)
    pooling: Literal["mean", "cls", "last"] | None = option(
        None,
        "How token states become one vector for a text. The default is mean, or last for a "
        "causal model.",
    )
    metric: str | None = option(
        None, "The metric that picks the best checkpoint, and is reported as `score`."
    )
    class_weights: bool = option(False, "Weigh the classes equally in the loss.")
    seed: int = option(0, "The seed of the weights, the order of examples and the split.", low=0)
    linker: str | None = option(
        None, "The linker: exact or approximate. The default depends on the method and the task."
    )
    labels: tuple[str, ...] = option(
        (),
        "The labels that the model may predict: seen (those in the data, which is the default), "
        "all (every node of the graph), leaves, under:ID, or a file of ids. Can be repeated.",
    )
    cues: tuple[str, ...] = option(
        (), "For a tagger, a file of your own cue words for negation. Can be repeated."
    )
    fast: bool = option(False, "Train only linear models, which takes seconds, and no network.")
    from_model: str | None = option(
        None,
        "Train this model again, on its earlier data and the new data together.",
        flag="--from",
    )


@dataclass(frozen=True)
class TrainOptions:
    max_examples: int | None = option(
        None, "Train on at most this many examples, not counting the dev set.", low=1
    )
    dev_fraction: float = option(
        0.1,
        "The share of the data to hold out as a dev set if there is no --dev. 0 holds out none.",
        low=0,
        high=0.5,
    )
    epochs: int | None = option(
        None, "The maximum number of epochs in each stage of training.", low=1
    )
    main_epochs: int | None = option(None, "The number of epochs in the main stage.", low=1)
    frozen_epochs: int | None = option(
        None,
        "The number of epochs with the encoder frozen, before the main stage. 0 skips them.",
        low=0,
    )
    steps: int | None = option(None, "The maximum number of steps in the main stage.", low=1)
    frozen_steps: int | None = option(
        None, "The maximum number of steps with the encoder frozen.", low=1
    )
    batch_size: int | None = option(None, "The number of examples in each step.", low=1)
    accumulation: int = option(1, "Split each step into this many passes, to save memory.", low=1)
    learning_rate: float | None = option(
        None, "The encoder's learning rate. The default depends on its hidden size.", low=0
    )
    new_learning_rate: float = option(
        1e-3, "The learning rate of the added layers and the head in the main stage.", low=0
    )
    frozen_learning_rate: float = option(
        1e-3,
        "The learning rate of the added layers and the head while the encoder is frozen.",
        low=0,
    )
    warmup: float = option(
        0.1, "The share of a stage over which the learning rate rises.", low=0, high=1
    )
    weight_decay: float = option(0.01, "AdamW's weight decay.", low=0)
    eval_steps: int | None = option(
        None, "Score the dev set after this many steps. By default, after each epoch.", low=1
    )
    patience: int | None = option(
        None, "Stop a stage after this many dev scores below the best.", low=1
    )
    lora: bool = option(False, "Train LoRA adapters in place of the encoder.")
    lora_rank: int = option(16, "The rank of the LoRA adapters.", low=1)
    precision: Literal["auto", "fp32", "bf16"] = option(
        "auto", "The number format. auto uses bf16 where the hardware makes it fast."
    )
    device: str = option("auto", "Where the model runs: auto, cpu, cuda or mps.")
    activation_checkpointing: bool = option(False, "Recompute activations, to save memory.")
    checkpoint_seconds: float = option(120.0, "Seconds between checkpoints for --resume.", low=0)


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
    blends_large_data: bool = True
    """Whether a classifier of over 5,000 examples has linear models beside its network."""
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
