"""What the scripts that write the fixtures share."""

import contextlib
import itertools
from unittest.mock import patch

import torch
import transformers

import knowgraft
from knowgraft.network.training.updater import Updater

import toy


def save_encoder(width, positions, **config):
    """Write a seeded two-layer BERT to the folder "encoder"."""
    tokenizer = toy.make_tokenizer("wordpiece")
    config |= {"hidden_size": width, "intermediate_size": width}
    config |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    config |= {"vocab_size": len(tokenizer), "max_position_embeddings": positions}
    torch.manual_seed(0)
    encoder = transformers.BertModel(transformers.BertConfig(pad_token_id=1, **config))
    for part in (tokenizer, encoder):
        part.save_pretrained("encoder")


def leave_checkpoint(rows, out, options):
    """Interrupt training after three updates."""
    update, calls = Updater.update, itertools.count()

    def three_updates(*arguments):
        if next(calls) >= 3:
            raise KeyboardInterrupt
        return update(*arguments)

    with patch.object(Updater, "update", three_updates), contextlib.suppress(KeyboardInterrupt):
        knowgraft.train(rows, out=out, **options)
