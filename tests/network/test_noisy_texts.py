"""`graft` on a user's own graph answers despite a misspelt name, or a long text around the name."""

import json
import shutil

import pytest

import knowgraft
from knowgraft.linking.misspellings import SpellingLinker, is_lexical

import toy
from helpers import BRISK

NAMES = ["Halden 40", "Holden 40", "Arvik 70", "renal failure", "Quillon", "Quillon Max", "hyperx"]


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    triples = [(name, "is_a", "product") for name in NAMES]
    return knowgraft.build_graph(triples, tmp_path_factory.mktemp("products") / "graph")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My Arvk-70 broke", [("Arvk-70", ("Arvik 70",))]),
        ("the Hlden 40 and a quilon", [("Hlden 40", tuple(NAMES[:2])), ("quilon", ("Quillon",))]),
        ("an alden 40", [("alden 40", ("Halden 40",))]),
        ("<b>a</b> Quilon Max", [("Quilon Max", ("Quillon Max",))]),
        ("Halden 40", [("Halden 40", ("Halden 40",))]),
        ("a real failure of the Arvk 80, QULON", []),
        ("", []),
    ],
)
def test_a_misspelt_word_is_mended_where_that_gives_a_name(products, text, expected):
    assert [(m.text, m.names) for m in SpellingLinker(products)(text)] == expected


def test_a_graph_with_no_long_word_has_nothing_to_mend(tmp_path):
    graph = knowgraft.build_graph([("ba", "is_a", "ko")], tmp_path / "graph")
    assert [mention.text for mention in SpellingLinker(graph)("ba bako baka")] == ["ba"]


@pytest.mark.slow
def test_wordnet_is_not_mended(wordnet, products):
    assert is_lexical(wordnet) and not is_lexical(products)


@pytest.mark.parametrize(
    ("options", "mended"), [({}, True), ({"linker": "exact"}, False), ({"method": "kbert"}, False)]
)
def test_only_graft_mends_spelling(graph, encoder, options, mended):
    options = {"method": "graft", "steps": 1, "encoder": encoder} | options
    model = knowgraft.train(toy.kind_rows(toy.SEEN[:8], 1), graphs=graph, **options)
    assert bool(model.explain("we saw a birrd")["mentions"]) == mended


@pytest.fixture(scope="module")
def kinds(graph, encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds") / "model"
    options = {"method": "graft", "graft": {"vectors": "distmult"}, "encoder": encoder}
    knowgraft.train(toy.kind_rows(toy.SEEN, 2), graphs=graph, out=folder, **options, **BRISK)
    return folder


def test_a_long_text_does_not_drown_its_one_mention(kinds):
    model, names = knowgraft.load(kinds), toy.UNSEEN[:10]
    texts = ["we saw one there again " * 200 + name for name in names]
    assert [p.answer for p in model.predict(texts)] == [toy.KIND_OF[name] for name in names]
    (mention,) = model.explain(texts[0])["mentions"]
    assert mention["text"] == names[0]


def test_the_effects_in_a_long_text_are_those_of_predicting_without_each_link(kinds):
    model = knowgraft.load(kinds)
    text = ("we saw one there again " * 40).join(f"{name} " for name in toy.UNSEEN[:3])
    explained = model.explain(text)
    answer, mentions = explained["prediction"]["answer"], explained["mentions"]
    links = [{"start": m["start"], "end": m["end"], "id": m["text"]} for m in mentions]
    rows = [{"text": text, "mentions": [one for one in links if one is not x]} for x in links]
    sure = explained["prediction"]["probabilities"][answer]
    changes = [sure - without.probabilities[answer] for without in model.predict(rows)]
    assert len(mentions) == 3
    assert [mention["effect"] for mention in mentions] == pytest.approx(changes, abs=1e-4)


def test_a_folder_that_records_neither_rule_has_neither(kinds, tmp_path):
    manifest = shutil.copytree(kinds, tmp_path / "model") / "knowgraft.json"
    content = json.loads(manifest.read_text())
    for channel in content["channels"]:
        del channel["request"]["mends_spelling"], channel["request"]["window"]
    manifest.write_text(json.dumps(content))
    model = knowgraft.load(manifest.parent)
    assert not model.explain("we saw a birrd")["mentions"]
    assert not model.network.processor.window
