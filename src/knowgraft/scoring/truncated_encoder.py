"""The lower half of an encoder, as a sentence encoder."""

import copy
import hashlib
from pathlib import Path
from typing import Any

from knowgraft._support.files.cache import cached_folder, digest
from knowgraft._support.pretrained import quiet_transformers
from knowgraft.scoring.encoder import SentenceEncoder


def truncate_encoder(encoder: Any, tokenizer: Any) -> SentenceEncoder:
    """Return a sentence encoder made of the lower half of `encoder`'s layers.

    It is saved in the cache under a hash of its weights, so later runs reuse its cached vectors.
    """
    config = copy.deepcopy(encoder.config)
    config.num_hidden_layers = max(1, config.num_hidden_layers // 2)
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[: config.num_hidden_layers]
    half = type(encoder)(config)
    half.load_state_dict(encoder.state_dict(), strict=False)
    weights = hashlib.blake2b()
    for values in half.state_dict().values():
        weights.update(values.float().contiguous().numpy())
    key = digest(weights.hexdigest(), tokenizer.backend_tokenizer.to_str())

    def write(folder: Path) -> None:
        with quiet_transformers():
            half.save_pretrained(folder)
            tokenizer.save_pretrained(folder)

    return SentenceEncoder(str(cached_folder("lower-layers", key, write)), identity=key)
