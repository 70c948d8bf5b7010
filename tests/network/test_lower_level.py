"""The wrapped model under the stock Trainer, and methods from a user's own file."""

import json

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, Trainer, TrainingArguments

import knowgraft

import toy
from helpers import ROOT, forked, jsonl, python


@pytest.mark.parametrize("method", ["kelm", "tdlr+kbert"])
@pytest.mark.slow
def test_the_stock_trainer_trains_it_and_from_pretrained_reloads_it(
    method, graph, encoder, tmp_path
):
    train, test = toy.kind_rows(toy.SEEN, 2), toy.kind_rows(toy.UNSEEN, 1)
    model, processor = knowgraft.wrap(encoder, graphs=graph, data=train, method=method)
    arguments = TrainingArguments(
        tmp_path / "run",
        num_train_epochs=8,
        learning_rate=3e-3,
        gradient_accumulation_steps=2,
        save_strategy="no",
        use_cpu=True,
    )
    dataset = processor.dataset(train)
    trainer = Trainer(model, arguments, processor.collate, dataset, processing_class=processor)
    trainer.train()
    result = trainer.predict(processor.dataset(test))
    assert (result.predictions.argmax(1) == result.label_ids).mean() > 0.9

    trainer.save_model(tmp_path / "model")
    batch = processor.collate(processor.dataset(test))
    reloaded = AutoModel.from_pretrained(tmp_path / "model")
    torch.testing.assert_close(reloaded(**batch).logits, model.eval()(**batch).logits)
    assert knowgraft.load(tmp_path / "model").evaluate(test)["score"] > 90


@pytest.mark.slow
def test_auto_model_knows_the_model_once_knowgraft_is_imported(kind_model):
    code = (
        "import sys, knowgraft\n"
        "assert 'torch' not in sys.modules\n"
        "from transformers import AutoModel\n"
        "print(type(AutoModel.from_pretrained(sys.argv[1])).__name__)"
    )
    assert python(code, kind_model).strip() == "KnowgraftModel"


def test_a_loaded_encoder_keeps_its_weights_and_new_ones_start_at_zero(graph, encoder):
    loaded, tokenizer = AutoModel.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)
    before = loaded.embeddings.word_embeddings.weight.clone()
    model, _ = knowgraft.wrap(loaded, tokenizer=tokenizer, graphs=graph, method="tdlr")
    assert model.encoder is loaded
    assert torch.equal(model.get_input_embeddings().weight, before)
    assert not model.grafts[0].project.weight.any()


NO_LINKS_AS_INPUT = ("plain", "kadapter", "kepler", "wklm")


@pytest.mark.parametrize("method", [m for m in knowgraft.METHODS if m not in NO_LINKS_AS_INPUT])
def test_knowledge_off_is_the_same_as_having_no_links(method, graph, encoder):
    model, processor = knowgraft.wrap(encoder, graphs=graph, method=method)
    for parameter in model.eval().grafts.parameters():
        parameter.data.normal_(0, 0.1)

    def states(row):
        batch = processor.collate(processor.dataset([row], labelled=False))
        return model(**batch)[0][batch["segments"] >= 0]  # not the words that `facts` adds

    text = {"text": "we saw ba ko and mi tu"}
    unlinked = states(text | {"mentions": []})
    with model.knowledge_off():
        torch.testing.assert_close(states(text), unlinked)
    assert not torch.allclose(states(text), unlinked, atol=1e-4)


@pytest.mark.slow
def test_a_method_from_the_users_file_trains_and_loads(graph, encoder, write, tmp_path):
    plugin, model = ROOT / "examples" / "own_method.py", tmp_path / "model"
    train = write("train.jsonl", jsonl(toy.kind_rows(toy.SEEN, 2)))
    test = write("test.jsonl", jsonl(toy.kind_rows(toy.UNSEEN, 1)))
    # In a process of its own, so that the method is not left registered for other tests.
    code = (
        "import sys, runpy, json, knowgraft\n"
        "plugin, graph, encoder, train, test, out = sys.argv[1:]\n"
        "from knowgraft.cli import make_app\n"
        "make_app()(['train', train, '--out', out, '--graph', graph, '--encoder', encoder, '--epochs', '5',\n"
        "     '--method', 'early', '--set', 'early.layer=0', '--plugin', plugin], standalone_mode=False)\n"
        "print(json.dumps(knowgraft.load(out).evaluate(test)))"
    )
    printed = forked(code, plugin, graph.path, encoder, train, test, model)
    assert json.loads(printed.splitlines()[-1])["score"] > 90
    with pytest.raises(knowgraft.KnowgraftError, match=r"unknown method 'early'.*--plugin FILE"):
        knowgraft.load(model)
