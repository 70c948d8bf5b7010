"""Keeping what a graft adds from drowning what it is added to."""

from torch import Tensor


def bounded(addition: Tensor, base: Tensor, share: float) -> Tensor:
    """Put each (..., d) addition on the scale of its `base`, and below `share` of its length.

    An addition is in units of the base's root mean square, so it means the same in any encoder.
    The map is linear near zero, where a projection starts.
    """
    unit = base.detach().square().mean(-1, keepdim=True).sqrt()
    squared_share = addition.square().mean(-1, keepdim=True)
    return unit * addition * (1 + squared_share / share**2).rsqrt()
