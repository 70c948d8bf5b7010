"""Loading pretrained encoders.

torch and transformers are imported when a function is called, not with this module.
"""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from knowgraft._support import threads
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import checksums
from knowgraft._support.files.atomic import reading
from knowgraft._support.files.cache import digest
from knowgraft._support.thread_state import shared

PUBLISHED_ONNX = "onnx/model.onnx"
_RETRY_SECONDS = (0.5, 2.0)
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
# On a CPU, each of these kernels of onnxruntime is slower than the two that it replaces.
_SLOWER_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]


def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    with _loading(name):
        tokenizer = AutoTokenizer.from_pretrained(_local_or_hub(name))
    tokenizer.name_or_path = name
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise KnowgraftError(
            f"{name}: its tokenizer gives no character offsets, so cannot be used."
        )
    return tokenizer


def load_encoder(name: str) -> Any:
    """Load an encoder in float32, whatever the checkpoint holds, as mixed precision requires.

    On a GPU, transformers would download kernels from the hub and run them. That is turned off,
    so that a model that is on the disk needs no network.
    """
    import torch
    from transformers import AutoModel

    checksums.verify(Path(name))
    with _loading(name):
        model, loading_info = AutoModel.from_pretrained(
            _local_or_hub(name), dtype=torch.float32, output_loading_info=True, use_kernels=False
        )
    model.name_or_path = model.config.name_or_path = name  # not a path in the hub's cache
    if getattr(model.config, "use_cache", False):  # the key-value cache only helps generation
        model.config.use_cache = False
    if missing := sorted(key for key in loading_info["missing_keys"] if "pooler" not in key):
        raise KnowgraftError(f"{name}: the checkpoint lacks weights, such as {missing[0]}.")
    return model


def is_causal(encoder: Any) -> bool:
    """Test whether a token's state ignores later tokens. A model's config does not reliably say."""
    import torch

    ids = torch.tensor([[5, 6, 7, 8], [5, 6, 9, 10]], device=encoder.device)
    was_training = encoder.training
    with torch.no_grad(), quiet_transformers():
        one, other = encoder.eval()(input_ids=ids).last_hidden_state.float()
    encoder.train(was_training)
    change = (one - other).abs().amax(1)
    return bool(change[:2].max() < 1e-5 * change[2:].max())


def model_setting(name: str, file: str) -> Any:
    """Return a JSON file that lies beside a model's weights, or None. transformers skips these."""
    if (path := model_file(name, file)) is None:
        return None
    with reading(path.parent, "encoder"):
        return json.loads(path.read_bytes())


def model_file(name: str, file: str) -> Path | None:
    """Return a file of a model in a folder or on the hub, or None if the model lacks it."""
    if Path(name).is_dir():
        return Path(name, file) if Path(name, file).is_file() else None
    import huggingface_hub as hub

    file = PurePosixPath(file).as_posix()
    try:
        cached = hub.try_to_load_from_cache(name, file)
    except ValueError as error:  # not a name that the hub allows
        raise not_loaded(name, error) from None
    if cached is not None:
        return Path(cached) if isinstance(cached, str) else None  # None: known to be absent
    return _download(name, file)


def _download(name: str, file: str) -> Path | None:
    import huggingface_hub as hub

    folder = cached_snapshot(name)
    revision = folder.name if folder else None  # to match the cached weights
    for pause in (*_RETRY_SECONDS, None):
        try:
            # With no network this fails at once, where a download would retry for minutes.
            with suppress(hub.errors.EntryNotFoundError):
                hub.get_hf_file_metadata(hub.hf_hub_url(name, file, revision=revision), timeout=10)
            return Path(hub.hf_hub_download(name, file, revision=revision))
        except hub.errors.EntryNotFoundError:
            break
        except Exception as error:  # the hub and its transport each have their own exceptions
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == 404:
                break
            if status is None and folder:  # offline, so use the model as it was downloaded
                if file == "modules.json" and _may_lack_modules(folder):
                    raise not_loaded(
                        name, f"its {file}, which sets the pooling, is not here"
                    ) from error
                break
            if status in (None, 401):
                raise not_loaded(name, error) from error
            if pause is None:
                raise KnowgraftError(
                    f"The encoder {name!r} could not be loaded: Hugging Face answered {status} "
                    f"for its {file}. Check its name and your access to it, or try again later."
                ) from error
            time.sleep(pause)
    return None


def _may_lack_modules(folder: Path) -> bool:
    """Tell whether a cached model may be a sentence encoder of which only the weights were fetched.

    A whole repository has a .gitattributes, and a sentence encoder seldom has a masked-word head.
    """
    config = folder / "config.json"
    has_head = config.is_file() and re.search(rb"For(MaskedLM|PreTraining)", config.read_bytes())
    return not has_head and not (folder / ".gitattributes").exists()


def weights_file(name: str, module: str) -> Path:
    """Return the file of weights in a subfolder of a model."""
    for file in ("model.safetensors", "pytorch_model.bin"):
        if path := model_file(name, f"{module or '.'}/{file}"):
            return path
    raise KnowgraftError(f"{name}: the weights of its module {module!r} are missing.")


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """Read a file of weights. Only a pickle needs torch."""
    with reading(path.parent, "encoder"):
        if path.suffix == ".safetensors":
            import ml_dtypes  # noqa: F401 (gives numpy the type bfloat16)

            return load_file(path)
        import torch

        weights = torch.load(path, "cpu", weights_only=True)
        return {name: values.float().numpy() for name, values in weights.items()}


def cached_snapshot(name: str) -> Path | None:
    """Return the hub's cached copy of a model, if it has all its weights or an ONNX file."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a name that the hub allows
        if isinstance(graph := try_to_load_from_cache(name, PUBLISHED_ONNX), str):
            return Path(graph).parents[1]
    return local_folder(name)


def local_folder(name: str) -> Path | None:
    """Return the folder that `name` names, or the hub's cached copy if it is complete, or None."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:  # not a name that the hub allows
        return None
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    return None


def _is_complete(folder: Path) -> bool:
    """Return whether a download has all its weights and a vocabulary. It may be cut short."""
    for index in folder.glob("*.index.json"):
        shards = json.loads(index.read_bytes())["weight_map"].values()
        if not all((folder / shard).exists() for shard in set(shards)):
            return False
    kinds = _WEIGHTS, _VOCABULARIES
    return all(any(any(folder.glob(pattern)) for pattern in kind) for kind in kinds)


def has_weights(folder: Path) -> bool:
    """Return whether a folder has weights that transformers can load."""
    return any(any(folder.glob(pattern)) for pattern in _WEIGHTS)


def content_files(folder: Path) -> list[Path]:
    """Return all the files that determine an encoder's token states."""
    graphs = ("*.onnx", "embeddings.npy", *([] if has_weights(folder) else ["onnx/model.onnx*"]))
    settings = ("config.json", "tokenizer_config.json", "merges.txt")
    patterns = (*_WEIGHTS, *_VOCABULARIES, *graphs, *settings)
    return sorted({path for pattern in patterns for path in folder.glob(pattern)})


def content_digest(folder: Path) -> str:
    return digest([(path.name, checksums.checksum(path)) for path in content_files(folder)])


def _local_or_hub(name: str) -> str:
    """Prefer a local copy: with no network, asking the hub takes minutes of retries."""
    return str(local_folder(name) or name)


def open_session(path: Path) -> Any:
    """Open an ONNX model for inference on the CPU."""
    import onnxruntime as runtime

    options = runtime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads.wanted() or 0
    # Spinning threads would take the cores from tokenising and linking.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with reading(path.parent, "model"):
        return runtime.InferenceSession(
            path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
        )


@shared
@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide transformers' progress bars, and its reports of unused pretraining heads."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with quiet_transformers():
            yield
    except Exception as error:  # the hub, safetensors and tokenizers each have their own exceptions
        raise not_loaded(name, error) from error


def not_loaded(name: str, cause: object) -> KnowgraftError:
    """Return the error for an encoder that cannot be loaded, with the way to download it."""
    reason = (str(cause).strip() or type(cause).__name__).splitlines()[0]
    message = (
        f"The encoder {name!r} could not be loaded. Expected a model's name on Hugging Face, "
        f"or a folder. ({reason})"
    )
    if not Path(name).exists() and name.count("/") <= 1:
        message += (
            f" If this machine is offline, run `hf download {name}` on another, and copy its "
            "~/.cache/huggingface here. Or add `--local-dir FOLDER`, and give --encoder FOLDER."
        )
    return KnowgraftError(message)
