"""How a sentence encoder makes vectors from token states, as sentence-transformers' files say."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.checksums import checksum
from knowgraft._support.numeric import unit
from knowgraft._support.pretrained import model_setting, weights_file

DEFAULT_SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_SENTENCE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DESCRIPTION_TOKENS = 64

TextRole = Literal["query", "document"]
"""A user's text is a query. A node's name or description is a document."""

# The keys are sentence-transformers' names. Its older files write them as boolean flags, and the
# poolings are then joined in this order.
_POOLINGS = {
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "root",
    "weightedmean": "weighted",
    "weightedmean_tokens": "weighted",
    "lasttoken": "last",
}
_DOCUMENT_PROMPTS = ("document", "passage", "corpus")
# These models were trained with prefixes that only their model cards mention.
_E5 = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?")
_E5_PROMPTS = {"query": "query: ", "passage": "passage: "}
_NO_LIMIT = 1_000_000


def _gelu(values: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return values * ndtr(values)


_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity": np.asarray,
    "Tanh": np.tanh,
    "ReLU": lambda values: values.clip(0),
    "Sigmoid": lambda values: (1 + np.tanh(values / 2)) / 2,
    "GELU": _gelu,
}


class EncoderConfig(NamedTuple):
    """Prompts, pooling and the layers after it. A default applies if a stored folder has none."""

    pooling: str = "mean"
    query: str = ""
    document: str = ""
    pools_prompt: bool = True
    max_tokens: int = DESCRIPTION_TOKENS
    lowercase: bool = False
    masks_whole_prompt: bool = False
    """Without `pools_prompt`, also skip the prompt's final space, and skip it in "cls" pooling."""
    more_poolings: Sequence[str] = ()
    layers: Sequence[Mapping[str, Any]] = ()
    """The Dense and Normalize modules after the pooling, in order."""

    def prompt(self, role: TextRole) -> str:
        return self.query if role == "query" else self.document

    def pool(self, states: np.ndarray, prompt_length: int = 0) -> np.ndarray:
        """Pool (batch, length, d) states, which have no padding and start with the prompt's."""
        first = 0 if self.pools_prompt else min(prompt_length, states.shape[1] - 1)
        kept = states[:, first:]
        positions = np.arange(first, states.shape[1], dtype=np.float32) + 1
        poolings = {
            "cls": lambda: states[:, first if self.masks_whole_prompt else 0],
            "last": lambda: states[:, -1],
            "max": lambda: kept.max(1),
            "mean": lambda: kept.mean(1),
            "root": lambda: kept.sum(1) / len(positions) ** 0.5,
            "weighted": lambda: positions @ kept / positions.sum(),
        }
        return np.hstack([poolings[name]() for name in (self.pooling, *self.more_poolings)])

    def project(self, vectors: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
        """Apply the layers to pooled vectors. `weights` are named "{layer's path}/{parameter}"."""
        for layer in self.layers:
            if layer["kind"] == "Normalize":
                vectors = unit(vectors)
                continue
            path = layer["path"]
            output = vectors @ weights[f"{path}/linear.weight"].T
            output += weights.get(f"{path}/linear.bias", 0)
            output = _ACTIVATIONS[layer["activation"]](output)
            if layer["residual"]:
                shortcut = weights.get(f"{path}/residual.weight")
                output += vectors if shortcut is None else vectors @ shortcut.T
            vectors = output
        return vectors


# The defaults' files are known, so the hub need not be asked.
_KNOWN = {
    DEFAULT_SENTENCE_ENCODER: EncoderConfig(max_tokens=256),
    MULTILINGUAL_SENTENCE_ENCODER: EncoderConfig(max_tokens=128),
}


def default_encoder(languages: Iterable[str]) -> str:
    """Return the default sentence encoder for texts in these languages, such as "en" or "pt-BR"."""
    codes = {re.split("[-_]", language.lower())[0] for language in languages}
    return DEFAULT_SENTENCE_ENCODER if codes <= {"en", ""} else MULTILINGUAL_SENTENCE_ENCODER


def read_modules(name: str) -> list[tuple[str, str]]:
    """Return the kind and the path of each of a model's sentence-transformers modules."""
    modules = [] if name in _KNOWN else model_setting(name, "modules.json") or []
    return [(module["type"].rpartition(".")[2], module["path"]) for module in modules]


def read_encoder_config(name: str, is_causal: Callable[[], bool]) -> EncoderConfig:
    """Read a model's config from its sentence-transformers files.

    A causal model without them gets a mean weighted by position, as later tokens have seen more.
    """
    if name in _KNOWN:
        return _KNOWN[name]
    modules = read_modules(name)
    paths = dict(modules)

    def setting(file: str) -> dict[str, Any]:
        may_exist = modules or Path(name).is_dir()  # or else the hub lacks the other files too
        return (model_setting(name, file) if may_exist else None) or {}

    pooling = setting(f"{paths.get('Pooling', '1_Pooling')}/config.json")
    if "Pooling" in paths and not pooling:
        raise KnowgraftError(f"{name}: its {paths['Pooling']}/config.json is missing.")
    poolings = _poolings(pooling) or ["weighted" if not pooling and is_causal() else "mean"]
    pools_prompt = pooling.get("include_prompt", True)

    settings = setting("config_sentence_transformers.json")
    prompts = settings.get("prompts") or {}
    if not any(prompts.values()) and _E5.fullmatch(Path(name).name):
        prompts = _E5_PROMPTS
    default_prompt = prompts.get(settings.get("default_prompt_name", ""), "")

    transformer = setting("sentence_bert_config.json")
    is_static = "StaticEmbedding" in paths
    later = [module for module in modules[1:] if module[0] not in ("Pooling", "Dropout")]
    layers = [_layer(name, *module) for module in later]
    while layers and layers[-1]["kind"] == "Normalize":  # every vector is normalised at the end
        layers.pop()
    return EncoderConfig(
        poolings[0],
        prompts.get("query") or default_prompt,
        next(filter(None, map(prompts.get, _DOCUMENT_PROMPTS)), default_prompt),
        pools_prompt,
        max_tokens=_NO_LIMIT if is_static else transformer.get("max_seq_length") or _limit(name),
        lowercase=transformer.get("do_lower_case", False),
        masks_whole_prompt=not pools_prompt,
        more_poolings=tuple(poolings[1:]),
        layers=tuple(layers),
    )


def _poolings(config: dict[str, Any]) -> list[str]:
    flagged = [mode for mode in _POOLINGS if config.get(f"pooling_mode_{mode}")]
    named = config.get("pooling_mode") or flagged
    return [_POOLINGS.get(mode, "mean") for mode in ([named] if isinstance(named, str) else named)]


def _limit(name: str) -> int:
    """Return the most tokens that both the tokenizer and the transformer accept."""
    config = model_setting(name, "config.json") or {}
    positions = config.get("max_position_embeddings") or config.get("n_positions") or 0
    if re.search("roberta|camembert|mpnet", config.get("model_type", "")):
        positions -= 2  # these keep their first two positions for padding
    stated = (model_setting(name, "tokenizer_config.json") or {}).get("model_max_length")
    return int(min(stated or _NO_LIMIT, positions if positions > 0 else _NO_LIMIT))


def _layer(name: str, kind: str, path: str) -> dict[str, Any]:
    if kind == "Normalize":
        return {"kind": kind}
    config = model_setting(name, f"{path}/config.json") or {}
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if kind != "Dense" or activation not in _ACTIVATIONS:
        part = f"the activation {activation}" if kind == "Dense" else f"a {kind} module"
        raise KnowgraftError(f"{name} has {part}, which is not supported. Choose another encoder.")
    return {
        "kind": kind,
        "path": path,
        "activation": activation,
        "residual": config.get("use_residual", False),
        "checksum": checksum(weights_file(name, path)),  # keeps cached vectors apart
    }
