"""The lower half of an encoder, as a sentence encoder."""

import copy
import hashlib
from typing import Any

from knowgraft._support.files import atomic
from knowgraft._support.files.cache import build_once, cache_folder, digest
from knowgraft._support.pretrained import hushed
from knowgraft.scoring.encoder import SentenceEncoder


def lower_layers(encoder: Any, tokenizer: Any) -> SentenceEncoder:
    """A copy in the cache, named by its weights, so that what it has read is remembered."""
    config = copy.deepcopy(encoder.config)
    config.num_hidden_layers = max(1, config.num_hidden_layers // 2)
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]
    half = type(encoder)(config)
    half.load_state_dict(encoder.state_dict(), strict=False)
    weights = hashlib.blake2b()
    for values in half.state_dict().values():
        weights.update(values.float().contiguous().numpy())
    name = digest(weights.hexdigest(), tokenizer.backend_tokenizer.to_str())
    folder = cache_folder("lower-layers") / name

    def build() -> None:
        with atomic.new_folder(folder, "config.json") as draft, hushed():
            for part in (half, tokenizer):
                part.save_pretrained(draft)

    build_once(folder, build)
    return SentenceEncoder(str(folder), identity=name)
