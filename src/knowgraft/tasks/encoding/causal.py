"""Add the special tokens that a row needs, and that a causal model's tokenizer leaves out."""

from typing import Any

from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions


def with_boundaries(tokenizer: Any) -> Tokenizer:
    """Return a copy that starts each row with a special token, and splits a pair by a line break.

    Otherwise an empty text would have no token, and nothing would show where a text ends. The
    tokens that the tokenizer already puts around a single text stay.
    """
    encoder = RowEncoder(tokenizer.backend_tokenizer, TokenOptions(), 0)
    around = encoder.row("").ids.tolist()
    known = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id, 0
    opening = around[: encoder.first_place] or [next(id for id in known if id is not None)]
    closing = around[encoder.first_place :]
    breaks = [id for id in encoder.pieces("\n").ids.tolist() if id != tokenizer.unk_token_id]
    between = breaks[-1:] or closing or opening

    def token_names(ids: list[int]) -> list[str]:
        return [f"token{id}" for id in ids]

    ids = sorted({*opening, *between, *closing})
    encoder.tokenizer.post_processor = TemplateProcessing(
        single=[*token_names(opening), "$A", *token_names(closing)],
        pair=[*token_names(opening), "$A", *token_names(between), "$B", *token_names(closing)],
        special_tokens=list(zip(token_names(ids), ids, strict=True)),
    )
    return encoder.tokenizer
