import json
import os
import signal
import time
import tomllib

import pytest
import torch
from torch.nn import functional as F

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.network.training import cpu, recipes, schedule
from knowgraft.network.training.frozen_states import FrozenStates
from knowgraft.network.training.loop import Loop
from knowgraft.network.training.updater import Updater

import toy
from helpers import QUICK, jsonl, running

ROWS = toy.kind_rows(toy.SEEN, 1)


def weights(model):
    return model.network.module.state_dict()


def same_weights(left, right):
    return all(torch.equal(value, weights(right)[name]) for name, value in weights(left).items())


@pytest.fixture
def train(graph, encoder):
    usual = {"graphs": graph, "method": "kelm", "encoder": encoder, "epochs": 2, **QUICK}
    return lambda rows=ROWS, **options: knowgraft.train(rows, **usual | options)


def test_a_seed_decides_the_weights(train):
    assert same_weights(train(seed=1), train(seed=1))
    assert not same_weights(train(seed=1), train(seed=2))


def test_the_encoder_moves_only_in_the_second_stage(train, monkeypatch):
    moved, run_stage = [], Loop._run_stage

    def watched(loop, stage, moments):
        before = {name: value.clone() for name, value in loop.network.state_dict().items()}
        run_stage(loop, stage, moments)
        after = loop.network.state_dict()
        moved.append({n.split(".")[0] for n in before if not torch.equal(before[n], after[n])})

    monkeypatch.setattr(Loop, "_run_stage", watched)
    train()
    assert moved == [{"grafts", "head"}, {"encoder", "grafts", "head"}]


@pytest.mark.parametrize(
    ("method", "stages"), [("plain", 1), ("tdlr", 1), ("kelm", 2), ("tdlr+kelm", 1)]
)
def test_only_grafts_on_top_get_a_frozen_stage_by_default(train, method, stages):
    assert len(train(method=method, epochs=1).about["stages"]) == stages


def test_frozen_states_are_computed_once_and_come_back_whole(kind_model):
    processor = knowgraft.load(kind_model).network.processor
    rows = [feature.rows[0] for feature in processor.dataset(ROWS[:3])]
    computed = []

    def compute(part):
        computed.extend(part)
        return (
            torch.from_numpy(processor.arrays(part)["input_ids"])[..., None]
            .expand(-1, -1, 4)
            .float()
        )

    cache = FrozenStates(4, compute)
    cache.states(dict(enumerate(rows[:2])))
    states = cache.states(dict(reversed(list(enumerate(rows)))))
    assert len(computed) == 3
    for row, row_states in zip(rows[::-1], states, strict=True):
        assert row_states[: len(row.ids), 3].tolist() == row.ids.tolist()


def test_training_stops_early_and_keeps_the_best_step(train):
    # The dev labels are the wrong way round, so dev can only get worse as training goes on.
    dev = [row | {"label": toy.KINDS[row["label"] == "bird"]} for row in ROWS]
    model = train(dev=dev, epochs=30, frozen_epochs=0, eval_steps=2, patience=2)
    history = [entry["dev"] for entry in model.about["history"]]
    assert len(history) < 15
    assert model.evaluate(dev)["score"] == max(history) > history[-1]


def test_a_model_that_learned_nothing_says_so(train, notes):
    dev = [row | {"label": "bird"} for row in ROWS]
    train(dev=dev)
    assert "no better than always giving the commonest answer" in notes.text


def test_the_rate_warms_up_and_decays_linearly():
    stage = schedule.Stage(False, 6, 1, 1, 1, warmup_steps=2, eval_steps=1, patience=1)
    assert [stage.rate_factor(step) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]


def test_each_epoch_sees_every_example_once():
    order = schedule.batches(list(range(103)), 10, [0])
    epochs = [[next(order) for _ in range(11)] for _ in range(2)]
    assert all(sorted(i for batch in epoch for i in batch) == list(range(103)) for epoch in epochs)
    assert sorted(epochs[0]) != sorted(epochs[1])


@pytest.mark.slow
def test_class_weights_lift_a_rare_class(train):
    rows = [
        {"text": "we saw one", "label": "rare" if i % 10 == 0 else "common"} for i in range(160)
    ]
    shares = [
        train(rows, method="plain", epochs=6, class_weights=on)
        .predict("we saw one")[0]
        .probabilities["rare"]
        for on in (False, True)
    ]
    assert shares == pytest.approx([0.1, 0.5], abs=0.12)


@pytest.mark.slow
def test_lora_changes_only_linear_layers_and_loads_as_a_plain_folder(train, tmp_path):
    rows = toy.task_rows("classification", 160)
    model = train(rows, method="tdlr", lora=True, epochs=6, out=tmp_path / "model")
    start = train(rows, method="tdlr", learning_rate=0, steps=1)
    moved = {n for n, value in weights(model).items() if not torch.equal(value, weights(start)[n])}
    assert "encoder.encoder.layer.0.attention.self.query.weight" in moved
    assert not any("embeddings" in name or "Norm" in name or "lora" in name for name in moved)
    assert knowgraft.load(tmp_path / "model").evaluate(rows)["score"] > 90


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"precision": "bf16"}, {"activation_checkpointing": True}, {"accumulation": 4}]
)
def test_ways_to_save_memory_still_learn(train, options):
    model = train(method="tdlr+kbert+kelm", epochs=5, **options)
    assert model.evaluate(toy.kind_rows(toy.UNSEEN, 1))["score"] > 90


def test_fast_dropout_drops_the_right_share_and_follows_torchs_seed():
    def dropped():
        torch.manual_seed(0)
        with cpu.FastDropout():
            return F.dropout(torch.ones(100_001), 0.3)

    assert (dropped() == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped().mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropped(), dropped())


def test_fast_attention_is_torchs_attention():
    query, key, value = torch.randn(3, 2, 2, 5, 4)
    mask = torch.arange(5) < 3
    with cpu.FastDropout():
        ours = F.scaled_dot_product_attention(query, key, value, attn_mask=mask, dropout_p=1e-9)
    torch.testing.assert_close(ours, F.scaled_dot_product_attention(query, key, value, mask[None]))


def test_a_loss_that_is_not_finite_stops_the_run_and_saves_nothing(train, tmp_path):
    with pytest.raises(KnowgraftError, match="not finite at step"):
        train(learning_rate=1e30, frozen_epochs=0, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "stage"), [(signal.SIGINT, 0), (signal.SIGKILL, 1)])
def test_a_resumed_run_ends_with_the_same_weights(
    stop, stage, graph, encoder, write, tmp_path, cli
):
    data, out = write("train.jsonl", jsonl(ROWS)), tmp_path / "model"
    words = ["train", data, "--graph", graph.path, "--encoder", encoder, "--method", "kelm"]
    words += ["--frozen-epochs", 8, "--epochs", 8, "--patience", 99]
    command = "import runpy; runpy.run_module('knowgraft', run_name='__main__')"
    with running(command, *words, "--out", out, "--checkpoint-seconds", 0) as run:
        while run.is_alive() and _stage_reached(tmp_path / "model.checkpoint") != stage:
            time.sleep(0.005)
        os.kill(run.pid, stop)
    assert not out.exists()
    assert "unfinished run" in cli(*words, "--out", out).err
    assert "other data, graphs or options" in cli(*words, "--out", out, "--resume", "--seed", 1).err
    assert "Resuming at step" in cli(*words, "--out", out, "--resume").err
    cli(*words, "--out", tmp_path / "unbroken")
    assert same_weights(knowgraft.load(out), knowgraft.load(tmp_path / "unbroken"))
    assert not (tmp_path / "model.checkpoint").exists()


@pytest.mark.parametrize("steps_done", [2, pytest.param(9, marks=pytest.mark.slow)])
def test_resuming_is_exact_where_rounding_depends_on_the_batch(
    steps_done, train, tmp_path, monkeypatch
):
    """Some processors round so. Here the effect is made large, so that it shows on every one."""
    encode, update = Updater._encode, Updater.update

    def uneven(self, rows):
        return encode(self, rows) * (1 + sum(int(row.ids.sum()) for row in rows) % 97 / 1000)

    def stopping(self, batch, step, seed):
        if step == steps_done:
            raise KeyboardInterrupt
        return update(self, batch, step, seed)

    monkeypatch.setattr(Updater, "_encode", uneven)
    options = {"frozen_epochs": 3, "batch_size": 16, "accumulation": 2, "dev_fraction": 0}
    saved = options | {"out": tmp_path / "model", "checkpoint_seconds": 0}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Updater, "update", stopping)
        train(**saved)
    assert _progress(tmp_path / "model.checkpoint")["step"] == steps_done
    assert same_weights(train(**saved, resume=True), train(**options))


def _progress(checkpoint):
    return json.loads((checkpoint / "checkpoint.json").read_text())["progress"]


def _stage_reached(checkpoint):
    try:
        progress = _progress(checkpoint)
    except OSError:
        return None
    return progress["stage"] if progress["step"] > 7 else None


def test_the_copa_recipe_plans_the_authors_steps():
    options = recipes.resolve("kelm-copa", {}).training
    stages = schedule.plan_stages(options, 400, 1024, frozen_stage=False)
    assert [(s.steps, s.batch_size, s.new_rate) for s in stages] == [
        (130, 32, 1e-4),
        (65, 32, 3e-5),
    ]


def test_options_override_a_recipe_file(write):
    text = 'epochs = 7\nbatch-size = 4\n[kelm]\nhops = 2\nscorer = "bilinear"\n'
    settings = recipes.resolve(write("mine.toml", text), {"epochs": 1, "kelm": {"hops": 3}})
    assert (settings.training.epochs, settings.training.batch_size) == (1, 4)
    assert settings.grafts["kelm"] == tomllib.loads(text)["kelm"] | {"hops": 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epocs": 1}, "Did you mean 'epochs'"),
        ({"epochs": 0}, "epochs must be at least 1"),
        ({"epochs": "many"}, "must be a whole number"),
        ({"method": "kelp"}, "Did you mean 'kelm'"),
        ({"graphs": ()}, "needs a graph"),
        ({"graphs": [[("zebra", "is_a", "animal")]]}, "links nothing in the training data"),
        ({"kelm": {"scorer": "cosine"}}, "scorer must be one of paper, bilinear"),
        ({"kelm": {"vectors": "glove"}}, "unknown set of vectors 'glove'"),
        ({"method": "tdlr", "tdlr": {"layers": [5]}}, "a layer from 0 to 1"),
        ({"metric": "pearson"}, "unknown metric 'pearson'"),
        ({"recipe": "kelm-cola"}, "Did you mean 'kelm-copa'"),
        ({"max_length": 4000}, "takes at most 130 tokens"),
        ({"encoder": "./no/such/folder"}, "could not be loaded"),
        ({"dev": [{"text": "we saw", "label": "fish"}]}, "row 1: unknown label 'fish'"),
    ],
)
def test_mistakes_are_named_before_training_starts(train, options, message, monkeypatch):
    monkeypatch.delattr(Loop, "run")
    with pytest.raises(KnowgraftError, match=message):
        train(**options)
