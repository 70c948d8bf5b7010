"""The special tokens that a causal model's tokenizer leaves out, and that a row needs."""

from typing import Any

from tokenizers import Tokenizer
from tokenizers.processors import TemplateProcessing

from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions


def with_boundaries(tokenizer: Any) -> Tokenizer:
    """A copy that opens every row with a special token, and parts a pair with a line break.

    Otherwise an empty text would have no token, and nothing would show where a text ends. What
    the tokenizer puts around a lone text stays.
    """
    own = RowEncoder(tokenizer.backend_tokenizer, TokenOptions(), 0)
    around = own.row("").ids.tolist()
    known = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id, 0
    opening = around[: own.first_place] or [next(id for id in known if id is not None)]
    closing = around[own.first_place :]
    breaks = [id for id in own.pieces("\n").ids.tolist() if id != tokenizer.unk_token_id]
    between = breaks[-1:] or closing or opening

    def named(ids: list[int]) -> list[str]:
        return [f"token{id}" for id in ids]

    ids = sorted({*opening, *between, *closing})
    own.tokenizer.post_processor = TemplateProcessing(
        single=[*named(opening), "$A", *named(closing)],
        pair=[*named(opening), "$A", *named(between), "$B", *named(closing)],
        special_tokens=list(zip(named(ids), ids, strict=True)),
    )
    return own.tokenizer
