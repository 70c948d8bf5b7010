"""Training only those rows of the word embeddings that the data uses.

The others would get no gradient. They are about half of MiniLM's weights and two thirds of
XLM-R's, and this spares them a gradient, two moments, every update and every checkpoint.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


@contextmanager
def only_used_words(words: nn.Module, ids: np.ndarray) -> Iterator[None]:
    """Freeze the table, and train its rows `ids` as a separate parameter. Then copy them back."""
    if type(words) is not nn.Embedding or not words.weight.requires_grad:
        yield
        return
    table = words.weight
    used = torch.as_tensor(ids[ids != words.padding_idx], dtype=torch.long, device=table.device)
    places = torch.full((len(table),), -1, device=table.device)
    places[used] = torch.arange(len(used), device=table.device)
    rows = nn.Parameter(table.detach()[used])

    def substitute(_: nn.Module, inputs: tuple[Tensor], frozen: Tensor) -> Tensor:
        place = places[inputs[0]]
        return torch.where(place[..., None] >= 0, F.embedding(place.clamp(min=0), rows), frozen)

    table.requires_grad_(False)
    words.register_parameter("used_rows", rows)
    with words.register_forward_hook(substitute):
        try:
            yield
        finally:
            del words.used_rows
            table.detach()[used] = rows.detach()
            table.requires_grad_(True)
