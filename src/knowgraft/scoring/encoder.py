"""The frozen sentence encoder, which turns texts into unit vectors.

It runs through ONNX Runtime. torch is imported only to export a model that has no ONNX file, which
happens once, and to run on a GPU or run a model that cannot be exported.
"""

import shutil
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tokenizers import Encoding, Tokenizer, normalizers

from knowgraft._support import pretrained
from knowgraft._support.batching import slices
from knowgraft._support.devices import pick_device
from knowgraft._support.files import atomic, checksums
from knowgraft._support.files.arrays import load_archive, load_array
from knowgraft._support.files.cache import digest
from knowgraft._support.numeric import unit
from knowgraft._support.report import progress
from knowgraft.scoring.encoder_config import (
    EncoderConfig,
    TextRole,
    read_encoder_config,
)
from knowgraft.scoring.encoder_files import EncoderFiles
from knowgraft.scoring.encoder_onnx import (
    EMBEDDINGS_FILE,
    TOKENIZER_FILE,
    OnnxEncoder,
)

Precision = Literal["fp32", "int8"]

_DENSE_FILE = "dense.npz"
_MAX_CONTEXT_TOKENS = 128
_TEXTS_PER_CHUNK = 8192
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 8192
_TEXTS_WORTH_A_GPU = 4096
"""Fewer texts take less time on the CPU than importing torch does."""


class SentenceEncoder:
    """Encodes texts as vectors. It opens the model only when that is needed."""

    def __init__(
        self,
        source: str,
        identity: str | None = None,
        content: str | None = None,
        config: EncoderConfig | None = None,
        device: str = "auto",
        precision: Precision = "fp32",
    ) -> None:
        """Refer to the model at `source`, which is a folder or a name on the hub.

        `identity` names the model in stored files. `content` is the hash of the original's files,
        if `source` is a verified copy. `config` has the pooling and prompts that stored
        vectors were made with. By default, they are read from the model's files.
        "int8" is faster and less exact. An exported folder keeps the precision of its export.
        """
        self.source, self.device, self.precision = source, device, precision
        self._config = config
        self._files = EncoderFiles(source, content)
        self.identity = identity or _identity(source)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        known = self._files.known_content, self._config, self.device, self.precision
        return type(self), (self.source, self.identity, *known)

    @property
    def config(self) -> EncoderConfig:
        if self._config is None:
            self._config = read_encoder_config(self.source, self._is_causal)
        return self._config

    @property
    def content(self) -> str:
        """A hash of the model's files. A damaged copy's differs."""
        return self._files.content

    @property
    def key(self) -> str:
        """A hash of everything that determines the vectors, for the keys of caches."""
        return digest(self.content, self.config, self.precision)

    @cached_property
    def width(self) -> int:
        pooled = self.config.pool(self._token_states(np.zeros((1, 2), np.int64)))
        return self.config.project(pooled, self._dense_weights).shape[1]

    @cached_property
    def parts(self) -> tuple[Any, Any]:
        """transformers' tokenizer and model. This imports torch."""
        return self._files.load()

    def new_tokenizer(self) -> Tokenizer:
        """Return a new tokenizer with no padding or truncation."""
        if not self._uses_gpu() and (folder := self._files.converted):
            with atomic.reading(folder, "encoder"):
                tokenizer = Tokenizer.from_buffer((folder / TOKENIZER_FILE).read_bytes())
        else:
            tokenizer = Tokenizer.from_str(self.parts[0].backend_tokenizer.to_str())
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def input_embeddings(self) -> tuple[Tokenizer, np.ndarray]:
        """Return a new tokenizer, and each token's embedding."""
        folder = self._files.converted
        if folder and (folder / EMBEDDINGS_FILE).is_file():
            return self.new_tokenizer(), load_array(folder / EMBEDDINGS_FILE, mapped=True)
        table = self.parts[1].get_input_embeddings().weight
        return self.new_tokenizer(), table.detach().cpu().numpy()

    def __call__(
        self, texts: Sequence[str], max_tokens: int | None = None, role: TextRole = "document"
    ) -> np.ndarray:
        """Return a unit vector for each text. `max_tokens` replaces the model's own limit."""
        vectors = np.zeros((len(texts), self.width), np.float32)
        for rows, _, _, batch_vectors in self._encoded(texts, max_tokens, role):
            vectors[rows] = batch_vectors
        return vectors

    def with_spans(
        self, texts: Sequence[str], spans: Sequence[Sequence[tuple[int, int]]]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the vectors of texts, and of the character spans in each.

        A span beyond the limit on tokens gets the vector of its text.
        """
        config = self.config
        sentences = np.zeros((len(texts), self.width), np.float32)
        words = [np.zeros((len(text_spans), self.width), np.float32) for text_spans in spans]
        for batch in self._encoded(texts, _MAX_CONTEXT_TOKENS, "query"):
            for row, encoding, states, vector in zip(*batch, strict=True):
                sentences[row] = words[row][:] = vector
                offsets = np.array(encoding.offsets) - len(config.query)
                for number, (start, end) in enumerate(spans[row]):
                    inside = (offsets[:, 1] > start) & (offsets[:, 0] < end)
                    if inside.any():
                        words[row][number] = self._vectors(states[inside].mean(0)[None, None])[0]
        return sentences, words

    def write(self, folder: Path) -> None:
        """Write a copy that `open_encoder` opens with no network, and gives the same vectors."""
        self._files.write(folder, self.precision == "int8")
        if self._dense_weights:
            np.savez(folder / _DENSE_FILE, allow_pickle=False, **self._dense_weights)

    def write_onnx(self, folder: Path, int8: bool = False) -> None:
        """Write the files that run without torch, in place of any weights in `folder`."""
        self._files.write_onnx(folder, int8 or self.precision == "int8")

    def _encoded(
        self, texts: Sequence[str], max_tokens: int | None, role: TextRole
    ) -> Iterator[tuple[np.ndarray, list[Encoding], np.ndarray, np.ndarray]]:
        """Yield the indices, encodings, token states and vectors of each batch of texts.

        Texts are batched by their number of tokens, so that none needs padding. Those that have no
        token are left out.
        """
        config = self.config
        prompt, max_tokens = config.prompt(role), max_tokens or config.max_tokens
        counted = prompt if config.masks_whole_prompt else prompt.rstrip()
        is_special = np.array(self._tokenize([counted], max_tokens)[0].special_tokens_mask, bool)
        prompt_length = int(np.flatnonzero(~is_special).max(initial=-1)) + 1
        batch_tokens = _GPU_BATCH_TOKENS if self._uses_gpu(len(texts)) else _CPU_BATCH_TOKENS
        with progress("Encoding texts", len(texts)) as advance:
            for chunk in slices(len(texts), _TEXTS_PER_CHUNK):
                encodings = self._tokenize([prompt + text for text in texts[chunk]], max_tokens)
                for rows in _same_length_batches(encodings, batch_tokens):
                    batch = [encodings[row] for row in rows.tolist()]
                    states = self._token_states(np.array([one.ids for one in batch], np.int64))
                    yield chunk.start + rows, batch, states, self._vectors(states, prompt_length)
                    advance(len(rows))

    def _tokenize(self, texts: list[str], max_tokens: int) -> list[Encoding]:
        valid = [text.encode(errors="replace").decode() for text in texts]
        with self._lock:  # another thread may want another limit
            self._tokenizer.enable_truncation(max_tokens)
            return self._tokenizer.encode_batch(valid)

    def _vectors(self, states: np.ndarray, prompt_length: int = 0) -> np.ndarray:
        pooled = self.config.pool(states, prompt_length)
        return unit(self.config.project(pooled, self._dense_weights))

    def _token_states(self, ids: np.ndarray) -> np.ndarray:
        if not self._uses_gpu() and self._onnx:
            return self._onnx(ids)
        import torch

        model = self.parts[1].to(pick_device(self.device))
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            states = model(input_ids=torch.from_numpy(ids).to(model.device)).last_hidden_state
        return states.float().cpu().numpy()

    def _uses_gpu(self, text_count: int = 0) -> bool:
        """Return whether to run on a GPU. "auto" imports torch to look for one only if it pays."""
        if self.device == "cpu" or self.precision == "int8" or not self._files.has_torch_weights:
            return False
        is_worthwhile = text_count >= _TEXTS_WORTH_A_GPU and shutil.which("nvidia-smi")
        if self.device == "auto" and "torch" not in sys.modules and not is_worthwhile:
            return False
        return pick_device(self.device).type != "cpu"

    def _is_causal(self) -> bool:
        one, other = self._token_states(np.array([[5, 6, 7, 8], [5, 6, 9, 10]], np.int64))
        change = np.abs(one - other).max(1)
        return not self._files.static_files and bool(change[:2].max() < 1e-5 * change[2:].max())

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = self.new_tokenizer()
        if self.config.lowercase:
            steps = [normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])]
            tokenizer.normalizer = normalizers.Sequence(steps)
        return tokenizer

    @cached_property
    def _dense_weights(self) -> dict[str, np.ndarray]:
        paths = [layer["path"] for layer in self.config.layers if layer["kind"] == "Dense"]
        if paths and (stored := self._files.folder() / _DENSE_FILE).is_file():
            with atomic.reading(stored.parent, "encoder"):
                return load_archive(stored)
        files = {path: pretrained.weights_file(self.source, path) for path in paths}
        return {
            f"{path}/{name}": values.astype(np.float32)
            for path, file in files.items()
            for name, values in pretrained.read_weights(file).items()
        }

    @cached_property
    def _onnx(self) -> OnnxEncoder | None:
        if (folder := self._files.converted) is None:
            return None
        return OnnxEncoder(folder, self._files.quantised if self.precision == "int8" else None)


def _same_length_batches(encodings: list[Encoding], batch_tokens: int) -> Iterator[np.ndarray]:
    lengths = np.array([len(encoding) for encoding in encodings])
    for length in np.unique(lengths[lengths > 0]).tolist():
        rows = np.flatnonzero(lengths == length)
        yield from (rows[batch] for batch in slices(len(rows), max(batch_tokens // length, 1)))


def _identity(source: str) -> str:
    """Return a hash of a local model's weights, or the name of a model on the hub."""
    weights = sorted(Path(source).glob("*.safetensors"))
    return digest(*map(checksums.checksum, weights)) if weights else source


def open_encoder(
    source: str,
    identity: str,
    content: str | None = None,
    config: Mapping[str, Any] | None = None,
) -> SentenceEncoder:
    """Open the encoder that a stored folder refers to, with the values that were stored for it.

    `content` is trusted only if the encoder's folder has checksums, and they match.
    """
    checksums.verify(Path(source))
    is_verified = (Path(source) / checksums.FILE).is_file()
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in (config or {}).items()
    }
    content = content if is_verified else None
    return SentenceEncoder(source, identity, content, EncoderConfig(**fields))
