"""Sentence encoders: a transformer's token states, pooled in its own way, at unit length."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from knowgraft._support.devices import pick_device
from knowgraft._support.files import checksums
from knowgraft._support.files.cache import digest
from knowgraft._support.files.open_handles import HeldFiles
from knowgraft._support.numeric import unit
from knowgraft._support.pretrained import (
    content_digest,
    hushed,
    is_causal,
    load_encoder,
    load_tokenizer,
    local_folder,
    open_session,
)
from knowgraft._support.report import progress
from knowgraft.scoring.encoder_config import (
    DEFAULT_SENTENCE_ENCODER,
    EncoderConfig,
    TextRole,
    read_encoder_config,
)

ONNX_FILE = "encoder.onnx"
_MOST_TOKENS = 64
_MOST_CONTEXT_TOKENS = 128
_TOKENS_AT_ONCE = 2048


class SentenceEncoder:
    """Loads its weights, and torch, only when there is something to encode."""

    def __init__(
        self,
        source: str,
        identity: str | None = None,
        content: str | None = None,
        conventions: EncoderConfig | None = None,
        device: str = "auto",
    ) -> None:
        """`identity` names the model. `content` is the original's, for a copy that is sound.

        `conventions` are those that stored vectors were made with. By default, the model's own.
        """
        self._content, self._conventions, self.device = content, conventions, device
        self.source, self._files = source, HeldFiles(Path(source))
        self.identity = identity or _identity(source)

    def __reduce__(self) -> tuple[Any, ...]:
        known = self._content, self._conventions, self.device
        return type(self), (self.source, self.identity, *known)

    @property
    def conventions(self) -> EncoderConfig:
        if self._conventions is None and self.source == DEFAULT_SENTENCE_ENCODER:
            self._conventions = EncoderConfig()  # which are known, so the hub need not be asked
        elif self._conventions is None:
            model = self.parts[1]  # first, for its message if there is no such model
            self._conventions = read_encoder_config(self.source, lambda: is_causal(model))
        return self._conventions

    @property
    def content(self) -> str:
        """The key of its vectors in the cache, which a damaged or a newer copy does not share."""
        if self._content is None:
            folder = self._files.folder() if self._files else local_folder(self.source)
            if folder is None and self.parts:  # which downloads it
                folder = local_folder(self.source)
            self._content = content_digest(folder) if folder else self.source
        return self._content

    @cached_property
    def parts(self) -> tuple[Any, Any]:
        import torch

        source = str(self._files.folder()) if self._files else self.source
        # Loading draws random numbers, which must not disturb a training run in progress.
        with torch.random.fork_rng([]):
            return load_tokenizer(source), load_encoder(source).eval()

    @property
    def width(self) -> int:
        return self.parts[1].config.hidden_size

    def __call__(
        self, texts: Sequence[str], most: int | None = None, role: TextRole = "document"
    ) -> np.ndarray:
        """`most` is how many tokens of a text to read, if not the usual few."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        for row, _, _, vector in self._encoded(texts, most or _MOST_TOKENS, role):
            vectors[row] = vector
        return unit(vectors)

    def with_spans(
        self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The vectors of texts and of spans in them. A span past the cut gets its text's."""
        sentences = np.zeros((len(texts), self.width), np.float32)
        words = [np.zeros((len(own), self.width), np.float32) for own in spans]
        for row, offsets, states, vector in self._encoded(texts, _MOST_CONTEXT_TOKENS, "query"):
            sentences[row] = vector
            for number, (start, end) in enumerate(spans[row]):
                inside = (offsets[:, 1] > start) & (offsets[:, 0] < end)
                words[row][number] = states[inside].mean(0) if inside.any() else sentences[row]
        return unit(sentences), [unit(own) for own in words]

    def write(self, folder: Path) -> None:
        with hushed():
            for part in self.parts:
                part.save_pretrained(folder)

    def _encoded(
        self, texts: Sequence[str], most: int, role: TextRole
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """Each text's index, offsets, token states and vector, unless it has no token at all.

        Batches of one length need no padding.
        """
        tokenizer, conventions = self._tokenizer(), self.conventions
        tokenizer.no_padding()
        tokenizer.enable_truncation(most)
        prompt = conventions.prompt(role)
        is_special = np.array(tokenizer.encode(prompt.rstrip()).special_tokens_mask, bool)
        prompted = int(np.flatnonzero(~is_special).max(initial=-1)) + 1
        valid = [prompt + text.encode(errors="replace").decode() for text in texts]
        encodings = tokenizer.encode_batch(valid)
        lengths = np.array([len(encoding) for encoding in encodings])
        with progress("Encoding texts", len(texts)) as advance:
            for length in np.unique(lengths[lengths > 0]):
                rows = np.flatnonzero(lengths == length)
                for batch in np.array_split(rows, -(-len(rows) * length // _TOKENS_AT_ONCE)):
                    states = self._states(np.array([encodings[row].ids for row in batch]))
                    for row, own in zip(batch.tolist(), states, strict=True):
                        offsets = np.array(encodings[row].offsets) - len(prompt)
                        yield row, offsets, own, conventions.pool(own, prompted)
                    advance(len(batch))

    def _tokenizer(self) -> Tokenizer:
        return self.parts[0].backend_tokenizer

    def _states(self, ids: np.ndarray) -> np.ndarray:
        import torch

        model = self.parts[1].to(pick_device(self.device))
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            states = model(input_ids=torch.from_numpy(ids).to(model.device)).last_hidden_state
        return states.float().cpu().numpy()


class OnnxSentenceEncoder(SentenceEncoder):
    """The same encoder in an exported model, where there is no torch."""

    @cached_property
    def parts(self) -> tuple[Any, Any]:
        folder = self._files.folder()
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
        return tokenizer, open_session(folder / ONNX_FILE)

    @property
    def width(self) -> int:
        return self.parts[1].get_outputs()[0].shape[-1]

    def write(self, folder: Path) -> None:
        self._files.write(folder)

    def _tokenizer(self) -> Tokenizer:
        return self.parts[0]

    def _states(self, ids: np.ndarray) -> np.ndarray:
        return self.parts[1].run(None, {"ids": ids})[0]


def _identity(source: str) -> str:
    """Return a hash of a local model's weights, or the name of a model on the hub."""
    weights = sorted(Path(source).glob("*.safetensors"))
    return digest(*map(checksums.checksum, weights)) if weights else source


def open_encoder(
    source: str,
    identity: str,
    content: str | None = None,
    conventions: Mapping[str, Any] | None = None,
) -> SentenceEncoder:
    """`content` is believed only of a folder whose checksums hold. `conventions` are as stored."""
    checksums.verify(Path(source))
    is_sound = (Path(source) / checksums.FILE).is_file()
    kind = OnnxSentenceEncoder if (Path(source) / ONNX_FILE).is_file() else SentenceEncoder
    return kind(source, identity, content if is_sound else None, EncoderConfig(**conventions or {}))
