"""The quick ways against the plain ones."""

import itertools

import numpy as np
import torch

import knowgraft
from knowgraft._support.numeric import unit
from knowgraft.mapping import embedding_training
from knowgraft.mapping.clusters import Clusters
from knowgraft.mapping.phrases import Phrases
from knowgraft.mapping.word_embeddings import QuantizedVectors
from knowgraft.text.analyzer import Analyzer


def test_bags_ignore_order_and_nothing_else():
    bags = Phrases.of(["ab cd", "cd, ab", "ad cb", "ab cd cd", "abcd"], Analyzer()).bags().tolist()
    assert bags[0] == bags[1] and len(set(bags)) == 4


def test_clusters_find_what_reading_everything_finds():
    random = np.random.default_rng(0)
    centres = random.normal(size=(300, 32))
    points = unit(centres[random.integers(300, size=6200)] + 0.5 * random.normal(size=(6200, 32)))
    points[:400] = points[0]  # as when many nodes share a name
    vectors, queries = QuantizedVectors.of(points[:6000]), points[6000:].astype(np.float32)
    clusters = Clusters.of(vectors, np.arange(6000))
    rows, cosines = clusters.nearest(vectors, queries, 5)
    everything = queries @ points[:6000].T
    np.testing.assert_allclose(cosines, np.take_along_axis(everything, rows, 1), atol=0.02)
    assert np.mean(cosines.max(1) > everything.max(1) - 0.02) > 0.97
    assert sorted(clusters.members) == list(range(6000)) and np.diff(clusters.offsets).max() < 100


def test_the_gradient_is_autograds():
    vectors = torch.randn(12, 8, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    nodes, own = np.array([0, 1, 1, 2, 3, 0]), torch.arange(6)
    first, second = torch.nn.functional.normalize(vectors.requires_grad_()).chunk(2)
    same_node = torch.from_numpy(nodes[:, None] == nodes) & (own[:, None] != own)
    logits = (embedding_training._SHARPNESS * first @ second.T).masked_fill(same_node, -torch.inf)
    sum(
        torch.nn.functional.cross_entropy(x, own, reduction="sum") for x in (logits, logits.T)
    ).backward()
    gradient = embedding_training._SHARPNESS * embedding_training._gradient(
        vectors.detach().numpy(), nodes
    )
    np.testing.assert_allclose(gradient, vectors.grad.numpy(), atol=1e-9)


def test_synonyms_teach_what_no_spelling_shows(encoder):
    """Only other nodes' names say that "renal" is "kidney"."""
    organs = {"kidney": "renal", "lung": "pulmonary", "liver": "hepatic", "heart": "cardiac"}
    troubles = ["".join(letters) + "osis" for letters in itertools.product("bdgkmpt", "aiu", "lnr")]
    rows = [
        {
            "id": f"{organ}-{trouble}",
            "name": f"{organ} {trouble}",
            "synonyms": [f"{other} {trouble}"] * (trouble != "balosis"),
        }
        for (organ, other), trouble in itertools.product(organs.items(), troubles)
    ]
    answers = knowgraft.lookup(
        [f"{other} balosis" for other in organs.values()], rows, encoder=encoder
    )
    assert [answer["answer"] for answer in answers] == [f"{organ}-balosis" for organ in organs]
