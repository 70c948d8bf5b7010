"""Cut texts into rows of tokens that keep their character offsets."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import option

IGNORED = -100
"""The target of a token that the loss ignores."""

_SURROGATES = re.compile("[\ud800-\udfff]")
_OVERLAP = 32
_CHECKED_TEXTS = 200
_BARE_SPACES = ("▁", "Ġ")
_SENTENCE_END = re.compile(r"[.!?](?=\s+[^\sa-z])|[\n。]")


@dataclass(frozen=True)
class TokenOptions:
    max_length: int | None = option(
        None,
        "The most tokens that the encoder reads at once. By default, 384 for qa and 256 otherwise.",
        low=8,
    )
    stride: int = option(128, "The step between the windows of a long text, in tokens.", low=1)
    max_question_length: int = option(64, "The most tokens to keep of a question.", low=1)
    max_answer_length: int = option(30, "The longest answer to predict, in tokens.", low=1)
    cut_passages: bool = option(
        False, "For multiresponse, keep a long passage's start, not its most relevant sentences."
    )


@dataclass(slots=True)
class Row:
    """One input of the encoder."""

    ids: np.ndarray
    type_ids: np.ndarray
    segments: np.ndarray
    """0 for a special token, otherwise which of `texts` the token is from, counting from 1.

    It is -1 for the words of facts that were added."""
    offsets: np.ndarray
    """(length, 2) character offsets in that text. Special tokens and bare spaces are empty."""
    texts: tuple[str, ...]
    first: int = 0
    """For a window, how many tokens of the last text come before it."""
    truncated: bool = False
    target: Any = None
    links: list[Any] = field(default_factory=list)
    """One entry for each channel."""
    spans: np.ndarray | None = None
    """(spans, 2) the first token of each marked span, and the one after its last."""

    def words(self, segment: int) -> np.ndarray:
        """Return the positions of a segment's tokens that have some characters."""
        has_characters = self.offsets[:, 1] > self.offsets[:, 0]
        return np.flatnonzero((self.segments == segment) & has_characters)


class Pieces(NamedTuple):
    """The tokens of one text, without special tokens."""

    ids: np.ndarray
    offsets: np.ndarray


class RowEncoder:
    """A tokenizer, and the rules for fitting texts into rows."""

    def __init__(
        self, tokenizer: Tokenizer, options: TokenOptions, pad_id: int, copy: bool = True
    ) -> None:
        """Without `copy`, which is slow, the given tokenizer's settings are changed."""
        self.tokenizer = Tokenizer.from_str(tokenizer.to_str()) if copy else tokenizer
        self.options, self.pad_id = options, pad_id
        self.max_length = options.max_length or 256
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self._templates = {count: self._template(count) for count in (1, 2)}
        space_ids = map(self.tokenizer.token_to_id, _BARE_SPACES)
        self._spaces = [id for id in space_ids if id is not None]
        self.pieces = lru_cache(256)(self._pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        return RowEncoder, (self.tokenizer, self.options, self.pad_id, False)

    def row(self, *texts: str) -> Row:
        """Return one row. If the texts are too long, the longer is cut first."""
        lengths = [len(self.pieces(text).ids) for text in texts]
        room = self.room(len(texts))
        first = min(lengths[0], max(room - sum(lengths[1:]), room // 2))
        kept = [first, min(lengths[-1], room - first)][: len(texts)]
        row = self.assemble(texts, [slice(0, length) for length in kept])
        row.truncated = kept != lengths
        return row

    def cover(self, *texts: str) -> list[Row]:
        """Return the fewest rows that hold all of the longer text.

        The rows are equally long, and overlap by about a phrase. The other text of a pair is in
        each row, and is cut only if it would take over half the room.
        """
        lengths = [len(self.pieces(text).ids) for text in texts]
        room = self.room(len(texts))
        if sum(lengths) <= room:
            return [self.row(*texts)]
        longer = lengths.index(max(lengths))
        length, other = lengths[longer], sum(lengths) - lengths[longer]
        kept = [slice(0, min(other, room // 2))] * len(texts)
        room -= kept[0].stop
        overlap = min(_OVERLAP, room // 3)
        count = math.ceil((length - overlap) / (room - overlap))
        step = math.ceil((length - overlap) / count)
        is_cut = kept[0].stop < other
        rows = []
        for first in range(0, length - overlap, step):
            kept[longer] = slice(first, first + step + overlap)
            rows.append(self.assemble(texts, kept))
            rows[-1].first, rows[-1].truncated = first, is_cut
        return rows

    def windows(self, *texts: str) -> list[Row]:
        """Return rows that slide over the last text, each with the question if there is one."""
        room, question = self.room(len(texts)), []
        if len(texts) == 2:
            most = min(self.options.max_question_length, room // 2)
            question = [slice(0, min(len(self.pieces(texts[0]).ids), most))]
            room -= question[0].stop
        # A step beyond the room would skip tokens. A lone text's windows overlap by half or more.
        step = min(self.options.stride, room if question else max(1, room // 2))
        length = len(self.pieces(texts[-1]).ids)
        rows = []
        for first in range(0, max(length - room, 0) + step, step):
            rows.append(self.assemble(texts, [*question, slice(first, first + room)]))
            rows[-1].first = first
            rows[-1].truncated = any(q.stop < len(self.pieces(texts[0]).ids) for q in question)
        return rows

    def passages(self, text: str) -> list[Row]:
        """Return rows that do not overlap.

        Each ends with a sentence if one ends in its second half, or else with a word.
        """
        offsets, room = self.pieces(text).offsets, self.room(1)
        sentences = self.sentence_ends(text)
        words = np.flatnonzero(offsets[1:, 0] > offsets[:-1, 1]) + 1
        rows, first = list[Row](), 0
        while first < len(offsets) or not rows:
            end = first + room
            for cuts in (sentences, words) if end < len(offsets) else ():
                earlier = np.searchsorted(cuts, end, "right")
                if earlier and cuts[earlier - 1] > first + room // 2:
                    end = int(cuts[earlier - 1])
                    break
            rows.append(self.assemble((text,), [slice(first, end)]))
            rows[-1].first, first = first, end
        return rows

    def sentence_ends(self, text: str) -> np.ndarray:
        """Return the index of the token after each sentence."""
        starts = self.pieces(text).offsets[:, 0]
        return np.searchsorted(starts, [end.end() for end in _SENTENCE_END.finditer(text)])

    def check_vocabulary(self, texts: Iterable[str], unknown_id: int | None, name: str) -> None:
        """Refuse a tokenizer that knows few of the words.

        With its vocabulary file missing, a tokenizer still loads, and turns every word into [UNK].
        """
        sample = list(itertools.islice(texts, _CHECKED_TEXTS)) or ["a plain test"]
        ids = np.concatenate([self.pieces(text).ids for text in sample])
        share = np.mean(ids == unknown_id) if len(ids) else 1.0
        if share > 0.5:
            raise KnowgraftError(
                f"The tokenizer of {name} knows almost none of the data: {share:.0%} of the tokens "
                "are [UNK]. Its vocabulary files are missing, or it is for another language."
            )

    def _pieces(self, text: str) -> Pieces:
        encoding = self.tokenizer.encode(_SURROGATES.sub("\ufffd", text), add_special_tokens=False)
        ids = np.array(encoding.ids, np.int32)
        offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)
        if self._spaces and len(ids):
            # BPE and Unigram pieces may count the space before them, and a lone one may claim
            # the next word's first letter.
            offsets[:, 0] += [
                start < end and text[start].isspace() for start, end in encoding.offsets
            ]
            lone = np.isin(ids, self._spaces)
            offsets[lone, 1] = offsets[lone, 0]
        return Pieces(ids, offsets)

    def _template(self, count: int) -> list[tuple[int, int, int]]:
        """Return the segment, token id and type id of each part of a row of `count` texts.

        Segment 0 is a special token.
        """
        word = self.tokenizer.encode("a", add_special_tokens=False)
        if not word.ids:
            raise KnowgraftError("The tokenizer gives no tokens: its vocabulary files are missing.")
        word.truncate(1)
        row = self.tokenizer.post_process(word, word if count == 2 else None)
        special = np.array(row.special_tokens_mask, bool)
        segments = np.where(special, 0, np.cumsum(~special)).tolist()
        return list(zip(segments, row.ids, row.type_ids, strict=True))

    def room(self, count: int) -> int:
        """Return how many tokens of text fit in a row of `count` texts."""
        return self.max_length - (len(self._templates[count]) - count)

    @property
    def first_place(self) -> int:
        """The position at which a single text begins in its row."""
        return [segment for segment, _, _ in self._templates[1]].index(1)

    def assemble(self, texts: tuple[str, ...], kept: Sequence[slice | np.ndarray]) -> Row:
        """Build a row from the `kept` tokens of each text, and the special tokens."""
        segments, _, types = zip(*self._templates[len(texts)], strict=True)
        ids, offsets = [], []
        for segment, id, _ in self._templates[len(texts)]:
            if segment:
                pieces = self.pieces(texts[segment - 1])
                ids.append(pieces.ids[kept[segment - 1]])
                offsets.append(pieces.offsets[kept[segment - 1]])
            else:
                ids.append(np.array([id], np.int32))
                offsets.append(np.zeros((1, 2), np.int32))
        counts = [len(part) for part in ids]
        type_ids, segment_ids = np.repeat(np.array([types, segments], np.int8), counts, axis=1)
        return Row(np.concatenate(ids), type_ids, segment_ids, np.concatenate(offsets), texts)
