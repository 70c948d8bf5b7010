import pytest
import torch
from torch.nn import functional as F

import knowgraft
from knowgraft.network.inference import matmul, torch_runner

import toy

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.mark.parametrize("shape", [(1, 256), (64, 256), (3, 23, 256), (256,)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_onednn_gives_torchs_own_product(shape, has_bias):
    torch.manual_seed(0)
    rows, layer = torch.randn(shape), torch.nn.Linear(256, 300, has_bias)
    with torch.inference_mode():
        expected = F.linear(rows, layer.weight, layer.bias)
        with matmul.OneDnnProducts():
            torch.testing.assert_close(layer(rows), expected)


def test_a_torch_without_the_private_operator_keeps_its_default(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert not matmul.prefers_onednn.__wrapped__()


def test_a_model_answers_the_same_through_onednn(kind_model, monkeypatch):
    texts, predicted, calls = [f"we saw {name}" for name in toy.NAMES[:5]], [], []
    model, linear = knowgraft.load(kind_model, device="cpu"), matmul.onednn_linear
    monkeypatch.setattr(matmul, "_MIN_WEIGHTS", 0)
    monkeypatch.setattr(matmul, "_ROW_MULTIPLE", 4)
    monkeypatch.setattr(matmul, "onednn_linear", lambda *a: calls.append(1) or linear(*a))
    for is_faster in (False, True):
        monkeypatch.setattr(torch_runner, "prefers_onednn", is_faster.__bool__)
        predicted.append([one.probabilities for one in model.predict(texts)])
        assert bool(calls) == is_faster
    assert predicted[1] == [pytest.approx(one, abs=1e-5) for one in predicted[0]]
