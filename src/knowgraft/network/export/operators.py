"""Replacements for the exporter's translations of two torch operators."""

from typing import Any

import onnxscript
import torch

from knowgraft._support.errors import KnowgraftError
from knowgraft.network.layers.attention import MASKED_LOGIT

OPSET = 20
op: Any = onnxscript.opset20


def index_add(self: Any, dim: int, index: Any, source: Any, alpha: float = 1) -> Any:
    # The stock translation is ScatterND, which onnxruntime's threads race on for repeated rows.
    rank = len(source.shape)
    shape: Any = [-1 if axis == dim else 1 for axis in range(rank)]
    indices = op.Reshape(index, shape)
    return op.ScatterElements(
        self, op.Expand(indices, op.Shape(source)), source, axis=dim, reduction="add"
    )


def attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    # The stock translation makes three more passes, to guard against rows that are fully masked.
    if is_causal or enable_gqa:
        raise KnowgraftError("Only encoders with ordinary self-attention can be exported.")
    logits = op.MatMul(query, op.Transpose(key, perm=[0, 1, 3, 2]))
    logits = op.Mul(logits, op.Constant(value_float=scale or query.shape[-1] ** -0.5))
    if attn_mask is not None and attn_mask.dtype.name == "BOOL":
        attn_mask = op.Where(attn_mask, *(op.Constant(value_float=v) for v in (0.0, MASKED_LOGIT)))
    logits = logits if attn_mask is None else op.Add(logits, attn_mask)
    return op.MatMul(op.Softmax(logits, axis=-1), value)


TRANSLATIONS: dict[Any, Any] = {
    torch.ops.aten.index_add.default: index_add,
    torch.ops.aten.scaled_dot_product_attention.default: attention,
}
