import numpy as np
import pytest
import torch
from torch import nn

import knowgraft
from knowgraft.network.features.channel import no_links
from knowgraft.network.training import feature_store
from knowgraft.network.training.used_words import only_used_words

import toy


@pytest.fixture
def prepared(graph, encoder, monkeypatch, tmp_path):
    monkeypatch.setattr(feature_store, "LARGE", 10)
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path))

    def prepare(task="classification", method="kelm", seed=0, edit=None, **options):
        rows = toy.task_rows(task, 45, seed)
        options |= {"method": method, "task": task}
        _, processor = knowgraft.wrap(encoder, graphs=graph, data=rows, **options)
        processor.edit, examples = edit, processor.examples(rows, labelled=True)
        return processor, examples, feature_store.prepare_features(processor, examples)

    return prepare


@pytest.mark.parametrize("task", list(knowgraft.TASKS))
def test_stored_features_make_the_same_batch_as_fresh_ones(prepared, task):
    processor, examples, store = prepared(task, "graft+kbert")
    fresh = processor.collate([f for example in examples for f in processor.features(example)])
    stored = processor.collate([store[number] for number in range(len(store))])
    torch.testing.assert_close(stored, fresh, rtol=0, atol=0)
    facts = fresh["knowledge"]["1.facts"][0]
    used = {*fresh["input_ids"][fresh["attention_mask"] > 0].tolist(), *facts[facts > 0].tolist()}
    assert store.index.token_ids == sorted(used)


def test_the_cache_serves_only_the_same_data_and_settings(prepared, notes):
    prepared()
    for other in ({"seed": 1}, {"max_length": 8}, {"kelm": {"max_candidates": 2}}):
        prepared(**other)
    assert prepared(edit=no_links)[2].index.entities == [[]]
    assert "Using the features cached" not in notes.text
    prepared()
    assert "Using the features cached" in notes.text


def test_the_cache_keeps_the_last_few_sets(prepared, tmp_path):
    for seed in range(6):
        prepared(seed=seed)
    assert len(list((tmp_path / "features").iterdir())) == 4


def test_training_only_the_used_words_is_training_them_all():
    ids, tables = torch.tensor([[1, 4, 4, 0]]), []
    for used in (np.arange(7), np.array([0, 1, 4])):
        torch.manual_seed(0)
        words = nn.Embedding(7, 3, padding_idx=0)
        tables.append(words)
        with only_used_words(words if len(used) < 7 else nn.Identity(), used):
            optimizer = torch.optim.Adam([p for p in words.parameters() if p.requires_grad], 0.1)
            for _ in range(3):
                optimizer.zero_grad()
                (words(ids) - 1).square().sum().backward()
                optimizer.step()
            tables.append(words(torch.arange(7)).detach())
    torch.testing.assert_close(tables[3], tables[1])
    torch.testing.assert_close(tables[2].state_dict(), tables[0].state_dict())
