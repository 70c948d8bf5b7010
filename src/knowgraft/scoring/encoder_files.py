"""A sentence encoder's files: finding or downloading them, converting them once, copying them."""

import atexit
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from knowgraft._support import pretrained
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import checksums
from knowgraft._support.files.cache import cached_folder, digest
from knowgraft._support.files.snapshot import FileSnapshot
from knowgraft._support.pretrained import PUBLISHED_ONNX, model_file
from knowgraft._support.report import log
from knowgraft.scoring.encoder_config import read_modules
from knowgraft.scoring.encoder_onnx import EMBEDDINGS_FILE, ONNX_FILE, TOKENIZER_FILE, is_converted

_CACHE_KIND = "encoders"
_CONVERSION_VERSION = 1


class EncoderFiles:
    """The files of the model at `source`, which is a folder or a name on the hub."""

    def __init__(self, source: str, known_content: str | None = None) -> None:
        self.source, self.known_content = source, known_content
        self._snapshot = FileSnapshot(Path(source))

    def folder(self) -> Path:
        """Return the folder with the model's files, after downloading them if necessary."""
        return self._local() or self._downloaded

    @property
    def content(self) -> str:
        self.known_content = self.known_content or self._hash()
        return self.known_content

    @cached_property
    def static_files(self) -> list[Path]:
        """The weights and the tokenizer of a static model. For a transformer it is empty."""
        # A downloaded transformer must open without asking the hub.
        place = self._local() or pretrained.cached_snapshot(self.source) or self.source
        if (path := dict(read_modules(str(place))).get("StaticEmbedding")) is None:
            return []
        if not (tokenizer := model_file(self.source, f"{path or '.'}/{TOKENIZER_FILE}")):
            raise pretrained.not_loaded(self.source, f"It has no {TOKENIZER_FILE}.")
        return [pretrained.weights_file(self.source, path), tokenizer]

    @cached_property
    def has_torch_weights(self) -> bool:
        """Whether torch can run the model. A hub model's weights can be downloaded."""
        local = self._local()
        return not self.static_files and (local is None or pretrained.has_weights(local))

    def load(self) -> tuple[Any, Any]:
        """Load transformers' tokenizer and model."""
        import torch

        source = str(self._local() or self.source)
        # Loading draws random numbers, which must not disturb a training run in progress.
        with torch.random.fork_rng([]):
            return pretrained.load_tokenizer(source), pretrained.load_encoder(source).eval()

    @property
    def converted(self) -> Path | None:
        """The folder that runs without torch, or None if the model cannot be exported."""
        folder = self.folder() if is_converted(self.folder()) else self._conversion
        return folder if is_converted(folder) else None

    @cached_property
    def quantised(self) -> Path | None:
        """The int8 graph. A static model and an exported folder have none."""
        folder = self.converted
        if folder is None or folder == self._local() or not (folder / ONNX_FILE).is_file():
            return None

        def write(draft: Path) -> None:
            from knowgraft.scoring.encoder_export import write_quantised

            write_quantised(folder / ONNX_FILE, draft / ONNX_FILE)

        return _cached(f"{self.content}-int8", write) / ONNX_FILE

    def write(self, folder: Path, int8: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        original = self.folder()
        if self.static_files or not pretrained.has_weights(original) or (int8 and self.converted):
            self.write_onnx(folder, int8)
        elif (original / "model.safetensors").is_file():
            # The same files have the same content hash, and so share the export and the vectors.
            names = ("special_tokens_map.json", "added_tokens.json")
            files = [*pretrained.content_files(original), *(original / name for name in names)]
            _copy([path for path in files if path.suffix not in (".bin", ".onnx")], folder)
        else:
            with pretrained.quiet_transformers():
                for part in self.load():
                    part.save_pretrained(folder)

    def write_onnx(self, folder: Path, int8: bool = False) -> None:
        if (converted := self.converted) is None:
            raise KnowgraftError(f"The sentence encoder {self.source} cannot be exported to ONNX.")
        graph = (int8 and self.quantised) or converted / ONNX_FILE
        _copy([graph, converted / EMBEDDINGS_FILE, converted / TOKENIZER_FILE], folder)
        for weights in folder.glob("*.safetensors*"):
            weights.unlink()

    def _local(self) -> Path | None:
        if self._snapshot:
            return self._snapshot.folder()
        return Path(self.source) if Path(self.source).is_dir() else None

    @cached_property
    def _downloaded(self) -> Path:
        name = self.source
        if self.static_files:
            return self.static_files[0].parent
        if folder := pretrained.local_folder(name):
            return folder
        if not model_file(name, "config.json"):
            raise pretrained.not_loaded(name, "It has no config.json.")
        if not (model_file(name, TOKENIZER_FILE) and model_file(name, PUBLISHED_ONNX)):
            self.load()
        if not (folder := pretrained.cached_snapshot(name)):
            raise pretrained.not_loaded(name, "Its download is incomplete.")
        return folder

    def _hash(self) -> str:
        folder = self.folder()
        if self.static_files:
            return digest(*map(checksums.checksum, self.static_files))
        if not self._local() and (folder / PUBLISHED_ONNX).is_file():
            return digest(folder.name)  # the revision, which a later download of weights keeps
        return pretrained.content_digest(folder)

    @cached_property
    def _conversion(self) -> Path:
        return _cached(f"{self.content}-fp32", self._convert)

    def _convert(self, draft: Path) -> None:
        """Fill a cache entry. One with only a tokenizer records that the export failed."""
        from knowgraft.scoring import encoder_export

        if self.static_files:
            weights, tokenizer_file = self.static_files
            encoder_export.convert_static(weights, tokenizer_file, draft)
            return
        published, tokenizer_file = self.folder() / PUBLISHED_ONNX, self.folder() / TOKENIZER_FILE
        # In a user's folder, an ONNX file may be older than the weights beside it.
        prefers_weights = self._local() and self.has_torch_weights
        is_published = published.is_file() and tokenizer_file.is_file() and not prefers_weights
        if is_published and encoder_export.convert_published(published, draft):
            _copy([tokenizer_file], draft)
            return
        log.debug(f"Exporting {self.source} to ONNX. It is cached for later runs.")
        tokenizer, model = self.load()
        tokenizer.backend_tokenizer.save(str(draft / TOKENIZER_FILE), pretty=False)
        encoder_export.convert_transformer(model, draft)


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    """Return a cache entry, rebuilt if it is damaged. A read-only cache gives a temporary one."""
    key = f"{name}-{_CONVERSION_VERSION}"
    with suppress(OSError, KnowgraftError):
        return cached_folder(_CACHE_KIND, key, write)
    folder = Path(tempfile.mkdtemp(prefix="knowgraft-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    write(folder)  # this raises again if the fault was the model's
    return folder


def _copy(files: Sequence[Path], folder: Path) -> None:
    for path in filter(Path.is_file, files):
        shutil.copyfile(path, folder / path.name)
