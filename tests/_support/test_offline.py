"""What is asked of the hub, and what happens when it refuses or cannot be reached."""

import hashlib
import http.server
import shutil
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants

from knowgraft import KnowgraftError
from knowgraft._support import pretrained
from knowgraft._support.pretrained import load_encoder, load_tokenizer, local_folder
from knowgraft.scoring import encoder_export
from knowgraft.scoring.encoder import SentenceEncoder

NAME, REVISION = "someone/tiny", "a" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A local hub. It answers with its `refusals` first, and then with its `files`."""
    state = SimpleNamespace(requests=[], refusals=[], files={})

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            content = state.files.get(self.path.split("/", 5)[-1])
            refuses = state.refusals and NAME in self.path
            if refuses:
                self.send_error(state.refusals.pop())
                return
            if content is None:  # the hub's client remembers this answer
                self.send_response(404)
                self.send_header("X-Error-Code", "EntryNotFound")
                self.send_header("X-Repo-Commit", REVISION)
                self.end_headers()
                return
            self.send_response(200)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content if self.command == "GET" else b"")

        do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(pretrained, "_RETRY_SECONDS", (0, 0))
        yield state
        server.shutdown()


@pytest.fixture
def downloaded(encoder, tmp_path):
    model = tmp_path / "models--someone--tiny"
    (model / "refs").mkdir(parents=True)
    (model / "refs" / "main").write_text(REVISION)
    return shutil.copytree(encoder, model / "snapshots" / REVISION)


def test_a_cached_encoder_loads_without_asking_the_hub(hub, downloaded):
    assert len(load_tokenizer(NAME)) > 10
    assert load_encoder(NAME).config.model_type == "bert"
    assert hub.requests == []
    (downloaded / "tokenizer.json").unlink()
    assert local_folder(NAME) is None


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_refused_setting_is_asked_for_again_and_never_guessed(status, hub, downloaded):
    hub.refusals = [status] * 3
    with pytest.raises(KnowgraftError, match=f"{status} for its modules.json"):
        SentenceEncoder(NAME)(["red"])
    hub.refusals = [status] * 2
    assert SentenceEncoder(NAME).config.pooling == "mean"


def test_with_no_network_the_error_says_what_to_download(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(KnowgraftError, match=f"hf download {NAME}"):
        SentenceEncoder(NAME)(["red"])


def test_with_no_network_the_pooling_of_a_partial_copy_is_not_guessed(downloaded, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(KnowgraftError, match=f"modules.json.*hf download {NAME}"):
        SentenceEncoder(NAME)(["red"])
    (downloaded / ".gitattributes").touch()
    assert SentenceEncoder(NAME).config.pooling == "mean"


def test_a_published_onnx_file_is_used_and_then_works_offline(hub, encoder, tmp_path, monkeypatch):
    graph = encoder_export._trace(load_encoder(encoder))
    graph.graph.output[0].name = graph.graph.node[-1].output[0] = "last_hidden_state"
    source = shutil.copytree(encoder, tmp_path / "source")
    hub.files = {path.name: path.read_bytes() for path in source.glob("*.json")}
    hub.files["onnx/model.onnx"] = graph.SerializeToString()
    expected = SentenceEncoder(encoder)(["we saw"])
    np.testing.assert_allclose(SentenceEncoder(NAME)(["we saw"]), expected, atol=1e-6)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    SentenceEncoder(NAME).write(tmp_path / "copy")
    copy = SentenceEncoder(str(tmp_path / "copy"))
    np.testing.assert_allclose(copy(["we saw"]), expected, atol=1e-6)
