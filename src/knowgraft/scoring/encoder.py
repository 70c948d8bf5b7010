"""The frozen sentence encoder: a transformer's token states, pooled into unit vectors."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from knowgraft._support.devices import pick_device
from knowgraft._support.files import checksums
from knowgraft._support.files.cache import digest
from knowgraft._support.files.snapshot import FileSnapshot
from knowgraft._support.numeric import unit
from knowgraft._support.pretrained import (
    content_digest,
    is_causal,
    load_encoder,
    load_tokenizer,
    local_folder,
    open_session,
    quiet_transformers,
)
from knowgraft._support.report import progress
from knowgraft.scoring.encoder_config import (
    DEFAULT_SENTENCE_ENCODER,
    EncoderConfig,
    TextRole,
    read_encoder_config,
)

ONNX_FILE = "encoder.onnx"
_MAX_TOKENS = 64
_MAX_CONTEXT_TOKENS = 128
_BATCH_TOKENS = 2048


class SentenceEncoder:
    """Encodes texts as vectors. It loads its weights, and torch, only when they are needed."""

    def __init__(
        self,
        source: str,
        identity: str | None = None,
        content: str | None = None,
        conventions: EncoderConfig | None = None,
        device: str = "auto",
    ) -> None:
        """Refer to the model at `source`, which is a folder or a name on the hub.

        `identity` names the model in stored files. `content` is the hash of the original's files,
        if `source` is a verified copy. `conventions` are the pooling and prompts that stored
        vectors were made with. By default, they are read from the model's files.
        """
        self.source, self.device = source, device
        self._content, self._conventions = content, conventions
        self._files = FileSnapshot(Path(source))
        self.identity = identity or _identity(source)

    def __reduce__(self) -> tuple[Any, ...]:
        known = self._content, self._conventions, self.device
        return type(self), (self.source, self.identity, *known)

    @property
    def conventions(self) -> EncoderConfig:
        if self._conventions is None and self.source == DEFAULT_SENTENCE_ENCODER:
            self._conventions = EncoderConfig()  # known, so the hub need not be asked
        elif self._conventions is None:
            model = self.parts[1]  # load it first, for a clear error if there is no such model
            self._conventions = read_encoder_config(self.source, lambda: is_causal(model))
        return self._conventions

    @property
    def content(self) -> str:
        """A hash of the model's files, the key of its cached vectors. A damaged copy's differs."""
        if self._content is None:
            folder = self._files.folder() if self._files else local_folder(self.source)
            if folder is None and self.parts:  # loading downloads the model
                folder = local_folder(self.source)
            self._content = content_digest(folder) if folder else self.source
        return self._content

    @cached_property
    def parts(self) -> tuple[Any, Any]:
        """The tokenizer and the model."""
        import torch

        source = str(self._files.folder()) if self._files else self.source
        # Loading draws random numbers, which must not disturb a training run in progress.
        with torch.random.fork_rng([]):
            return load_tokenizer(source), load_encoder(source).eval()

    @property
    def width(self) -> int:
        return self.parts[1].config.hidden_size

    def __call__(
        self, texts: Sequence[str], max_tokens: int | None = None, role: TextRole = "document"
    ) -> np.ndarray:
        """Return a unit vector for each text, from at most `max_tokens` tokens (default 64)."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        for row, _, _, vector in self._encoded(texts, max_tokens or _MAX_TOKENS, role):
            vectors[row] = vector
        return unit(vectors)

    def with_spans(
        self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the vectors of texts, and of the character spans in each.

        A span beyond the limit on tokens gets the vector of its text.
        """
        sentences = np.zeros((len(texts), self.width), np.float32)
        words = [np.zeros((len(text_spans), self.width), np.float32) for text_spans in spans]
        for row, offsets, states, vector in self._encoded(texts, _MAX_CONTEXT_TOKENS, "query"):
            sentences[row] = vector
            for number, (start, end) in enumerate(spans[row]):
                inside = (offsets[:, 1] > start) & (offsets[:, 0] < end)
                words[row][number] = states[inside].mean(0) if inside.any() else sentences[row]
        return unit(sentences), [unit(vectors) for vectors in words]

    def write(self, folder: Path) -> None:
        with quiet_transformers():
            for part in self.parts:
                part.save_pretrained(folder)

    def _encoded(
        self, texts: Sequence[str], max_tokens: int, role: TextRole
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the index, token offsets, token states and vector of each text that has a token.

        Texts are batched by their number of tokens, so that none needs padding.
        """
        tokenizer, conventions = self._tokenizer(), self.conventions
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        prompt = conventions.prompt(role)
        is_special = np.array(tokenizer.encode(prompt.rstrip()).special_tokens_mask, bool)
        prompt_length = int(np.flatnonzero(~is_special).max(initial=-1)) + 1
        valid = [prompt + text.encode(errors="replace").decode() for text in texts]
        encodings = tokenizer.encode_batch(valid)
        lengths = np.array([len(encoding) for encoding in encodings])
        with progress("Encoding texts", len(texts)) as advance:
            for length in np.unique(lengths[lengths > 0]):
                rows = np.flatnonzero(lengths == length)
                batch_count = math.ceil(len(rows) * length / _BATCH_TOKENS)
                for batch in np.array_split(rows, batch_count):
                    states = self._token_states(np.array([encodings[row].ids for row in batch]))
                    for row, text_states in zip(batch.tolist(), states, strict=True):
                        offsets = np.array(encodings[row].offsets) - len(prompt)
                        vector = conventions.pool(text_states, prompt_length)
                        yield row, offsets, text_states, vector
                    advance(len(batch))

    def _tokenizer(self) -> Tokenizer:
        return self.parts[0].backend_tokenizer

    def _token_states(self, ids: np.ndarray) -> np.ndarray:
        import torch

        model = self.parts[1].to(pick_device(self.device))
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            states = model(input_ids=torch.from_numpy(ids).to(model.device)).last_hidden_state
        return states.float().cpu().numpy()


class OnnxSentenceEncoder(SentenceEncoder):
    """The sentence encoder of an exported model, which runs without torch."""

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

    def _token_states(self, ids: np.ndarray) -> np.ndarray:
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
    """Open the encoder that a stored folder refers to, with the values that were stored for it.

    `content` is trusted only if the encoder's folder has checksums, and they match.
    """
    checksums.verify(Path(source))
    is_verified = (Path(source) / checksums.FILE).is_file()
    kind = OnnxSentenceEncoder if (Path(source) / ONNX_FILE).is_file() else SentenceEncoder
    stored = EncoderConfig(**conventions or {})
    return kind(source, identity, content if is_verified else None, stored)
