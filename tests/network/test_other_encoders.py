"""Causal models, and encoders that take only some of the hooks."""

import functools

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import processors

import knowgraft
from knowgraft.network.layers.pooling import pooled
from knowgraft.network.layers.relations import pair_bias

import toy
from helpers import BRISK, assert_same_logits, row_logits

SHARED_KEYS = {"num_key_value_heads": 1, "head_dim": 16, "intermediate_size": 64}
CAUSAL = {
    "gpt2": (hf.GPT2Config, {}),
    "qwen": (hf.Qwen3Config, SHARED_KEYS),
    "gemma": (hf.Gemma2Config, SHARED_KEYS | {"sliding_window": 4, "attn_logit_softcapping": 0.2}),
}
TIED = "we saw ba ko today and one bird and one tool"


@pytest.fixture(scope="module")
def causal_of(tmp_path_factory):
    """Tiny real models, whose tokenizer adds no special token, as GPT-2's and Qwen's do not."""

    @functools.cache
    def folder(family):
        path, tokenizer = tmp_path_factory.mktemp(family), toy.make_tokenizer("bpe")
        tokenizer.backend_tokenizer.post_processor = processors.ByteLevel(trim_offsets=False)
        tokenizer.eos_token = "</s>"
        kind, own = CAUSAL[family]
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
        sizes |= {"max_position_embeddings": 128, "initializer_range": 0.1, "eos_token_id": 2}
        torch.manual_seed(0)
        model = hf.AutoModel.from_config(kind(vocab_size=len(tokenizer), **sizes, **own))
        for part in (tokenizer, model):
            part.save_pretrained(path)
        return str(path)

    return folder


def batch_of(processor, texts):
    return processor.collate(processor.dataset(texts, labelled=False))


def stir(model):
    """Away from their start at zero, where the grafts do nothing."""
    torch.manual_seed(0)
    for weight in model.grafts.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    return model.eval()


@pytest.mark.parametrize("family", CAUSAL)
@pytest.mark.parametrize("texts", [[TIED], [TIED, "ze lo"]], ids=["no padding", "padding"])
def test_an_untrained_graft_leaves_a_causal_model_as_it_is(family, texts, graph, causal_of):
    model, processor = knowgraft.wrap(causal_of(family), graphs=graph, method="graft")
    batch = batch_of(processor, texts)
    stock = hf.AutoModel.from_pretrained(causal_of(family), attn_implementation="eager").eval()
    theirs = stock(batch["input_ids"], attention_mask=batch["attention_mask"]).last_hidden_state
    real = batch["attention_mask"].bool()
    ours = model.eval()(**batch).last_hidden_state
    torch.testing.assert_close(ours[real], theirs[real], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("method", ["graft", "tdlr", "kbert"])
def test_no_token_hears_of_what_follows_it(method, graph, causal_of):
    own = {"graphs": graph, "method": method, "graft": {"arbiter": True}}
    model, processor = knowgraft.wrap(causal_of("qwen"), **own)
    start = "we saw ba ko today and one"
    short, *longer = (
        stir(model)(**batch_of(processor, [start + end])).last_hidden_state[0]
        for end in ("", " bird", " tool and ze lo")
    )
    for states in longer:
        torch.testing.assert_close(states[: len(short)], short, atol=1e-5, rtol=1e-4)
    with model.knowledge_off():
        unlinked = model(**batch_of(processor, [start])).last_hidden_state[0]
    assert not torch.allclose(unlinked, short, atol=1e-4)


def test_a_causal_row_has_a_beginning_and_a_break_between_its_texts(causal_of):
    tokens = knowgraft.wrap(causal_of("gpt2"))[1].tokens
    pieces = [*map(tokens.tokenizer.id_to_token, tokens.row("we", "saw").ids)]
    assert pieces == ["</s>", "we", "Ċ", "saw"]
    assert len(tokens.row("").ids) == 1


@pytest.mark.parametrize(
    ("family", "method", "task"),
    [
        ("gpt2", "graft", "classification"),
        ("qwen", "facts", "tagging"),
        ("gemma", "facts", "relation"),
    ],
)
@pytest.mark.slow
def test_a_causal_model_learns_from_the_graph(family, method, task, graph, causal_of, tmp_path):
    seen, unseen = ({name: toy.KIND_OF[name] for name in own} for own in (toy.SEEN, toy.UNSEEN))
    options = BRISK | {"method": method, "encoder": causal_of(family), "steps": 60, "task": task}
    model = knowgraft.train(
        toy.clue_rows(task, seen, 240), graphs=graph, out=tmp_path / "m", **options
    )
    test = toy.clue_rows(task, unseen, 40, seed=1)
    assert model.evaluate(test)["score"] > 80
    assert model.network.module.config.pooling == "last"
    examples, loaded = (
        list(model.examples(test[:6], labelled=False)),
        knowgraft.load(tmp_path / "m"),
    )
    alone = [row for one in examples for row in row_logits(loaded, [one])]
    assert_same_logits(row_logits(model, examples), alone)
    assert not loaded.explain(test[0])["joined"]


def test_pooling_passes_over_padding():
    states = torch.tensor([[[1.0], [5.0], [2.0], [99.0]]])
    keep = torch.tensor([[True, True, True, False]])
    expected = {"cls": 1, "last": 2, "max": 5, "mean": 8 / 3, "weighted": 17 / 6}
    assert {kind: pooled(states, keep, kind).item() for kind in expected} == pytest.approx(expected)


@pytest.mark.parametrize("family", ["mpnet", "deberta", "albert"])
@pytest.mark.slow
def test_graft_works_with_what_an_encoder_takes(family, graph, encoder_of, notes, tmp_path):
    options = BRISK | {"steps": 50, "new_learning_rate": 5e-2, "out": tmp_path / "model"}
    options |= {"method": "graft", "activation_checkpointing": family == "deberta"}
    model = knowgraft.train(
        toy.kind_rows(toy.SEEN, 2), graphs=graph, encoder=encoder_of(family), **options
    )
    test = toy.kind_rows(toy.UNSEEN, 1)
    assert model.evaluate(test)["score"] > 90
    assert ("without its attention bias" in notes.text) == (family == "deberta")
    examples = list(model.examples([TIED, *(r["text"] for r in test[:3])], labelled=False))
    loaded = knowgraft.load(tmp_path / "model")
    assert_same_logits(row_logits(model, examples), [row_logits(loaded, [e])[0] for e in examples])


@pytest.mark.parametrize("family", ["mpnet", "albert"])
@pytest.mark.parametrize("layer", [0, 1])
def test_a_bias_reaches_its_own_layer_and_no_earlier(family, layer, graph, encoder_of):
    model, processor = knowgraft.wrap(encoder_of(family), graphs=graph, method="graft")
    batch, outputs = batch_of(processor, [TIED]), []
    for module in model.encoder.modules():
        if type(module).__name__ in ("MPNetLayer", "AlbertLayer"):
            module.register_forward_hook(lambda _, __, output: outputs.append(output[0]))
    model.eval()(**batch)
    model.grafts[0].parts[0].bias.data[layer] = 0.2
    model(**batch)
    changed = [not torch.allclose(*pair) for pair in zip(outputs[:2], outputs[2:], strict=True)]
    assert changed == [layer == 0, True]


def test_the_attention_bias_is_laid_out_for_fused_kernels():
    pairs = torch.tensor([[0, 1, 1], [2, 0, 0], [1, 2, 2], [0, 1, 0]])
    weights, table = torch.tensor([1.0, 0.5, 2.0]), torch.tensor([[1.0, 2.0], [10.0, 20.0]])
    bias, expected = pair_bias(pairs, weights, table, torch.ones(2, 3)), np.zeros((2, 2, 3, 3))
    expected[0, :, 2, 1], expected[1, :, 0, 2] = (1, 2), (7, 14)
    np.testing.assert_allclose(bias, expected)
    assert bias.is_contiguous()


@pytest.mark.pretrained
@pytest.mark.slow
def test_distilgpt2_keeps_its_own_states_under_graft():
    name, wars = "distilbert/distilgpt2", [("great war", "is_a", "conflict")]
    own = {"graphs": [wars], "method": "graft", "graft": {"vectors": "none"}}
    model, processor = knowgraft.wrap(name, **own)
    batch = batch_of(processor, [("The Great War ended.", "Was it a conflict?")])
    text = processor.tokens.tokenizer.decode(batch["input_ids"][0].tolist(), False)
    assert text == "<|endoftext|>The Great War ended.\nWas it a conflict?"
    with torch.no_grad():
        theirs = hf.AutoModel.from_pretrained(name).eval()(batch["input_ids"]).last_hidden_state
        ours = model.eval()(**batch).last_hidden_state
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)
