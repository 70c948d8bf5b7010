"""Add to a pretrained encoder's states without overwhelming them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_EPSILON = 1e-6


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """Make a projection that starts at zero, so that step 0 is exactly the pretrained encoder."""
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer


def add_and_norm(states: Tensor, addition: Tensor) -> Tensor:
    """Return LN(states + addition), with each state's deviation and mean as its gain and bias.

    Both are (..., d). An addition of zeros changes nothing, and no addition can enlarge a state.
    """
    mean = states.mean(-1, keepdim=True)
    deviation = torch.sqrt((states - mean).square().mean(-1, keepdim=True) + _EPSILON)
    return mean + deviation * F.layer_norm(states + addition, states.shape[-1:], eps=_EPSILON)


def limit_norm(addition: Tensor, base: Tensor, share: float) -> Tensor:
    """Rescale each (..., d) addition, so that its norm stays below `share` of that of its `base`.

    An addition is in units of the base's root mean square, so it means the same in any encoder. The
    map is linear near zero, where a projection starts.
    """
    unit = base.detach().square().mean(-1, keepdim=True).sqrt()
    squared_share = addition.square().mean(-1, keepdim=True)
    return unit * addition * (1 + squared_share / share**2).rsqrt()
