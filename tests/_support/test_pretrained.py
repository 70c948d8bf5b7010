"""With a real pretrained encoder, which is downloaded on first use."""

import pytest

import knowgraft

pytestmark = [pytest.mark.pretrained, pytest.mark.slow]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "out"
    return folder, knowgraft.demo(folder)


def test_the_demos_graph_model_beats_plain_by_30_points(demo):
    _, result = demo
    assert result["scores"]["with the graph"] >= result["scores"]["without the graph"] + 30
    assert ["Halden 40", "category", "kettle"] in result["facts"]


def test_the_mention_with_the_largest_effect_is_the_product(demo):
    effects = demo[1]["effects"]
    assert list(effects) == ["Halden 40", "phone"]
    assert effects["Halden 40"] > abs(effects["phone"])


def test_bank_gets_its_sense_from_the_context(wordnet, cli):
    def sense(text):
        mentions = cli(
            "link", "--graph", wordnet.path, "--text", text, "--disambiguate", "--json"
        ).json
        return next(m["candidates"][0]["id"] for m in mentions if m["text"] == "bank")

    assert sense("They fished from the muddy bank of the river.") == "bank.n.01"
    assert sense("The bank refused her a loan.") == "depository_financial_institution.n.01"


def test_sense_labels_teach_what_definitions_cannot(write, tmp_path):
    graph = knowgraft.build_graph(
        [{"id": id, "name": "Corvo"} for id in ("X1", "X2")], tmp_path / "g"
    )

    def labels(name, **by_entity):
        texts = [(id, text) for id, entity_texts in by_entity.items() for text in entity_texts]
        sentences = "".join(
            f'<sentence><instance id="t{n}" lemma="corvo">Corvo</instance><wf>{text}</wf></sentence>'
            for n, (_, text) in enumerate(texts)
        )
        write(f"{name}.gold.key.txt", "".join(f"t{n} {id}\n" for n, (id, _) in enumerate(texts)))
        return write(f"{name}.data.xml", f"<corpus><text>{sentences}</text></corpus>")

    wines = [
        "is a dry red wine",
        "tastes of cherries",
        "comes in a bottle",
        "goes well with dinner",
    ]
    isles = ["is a small island", "has a harbour", "lies in the ocean", "is reached by ferry"]
    test = labels("test", X1=["wine was poured in a glass"], X2=["island has a rocky coast"])
    assert knowgraft.graph_senses(graph, test=test)["f1"] == 50
    knowgraft.graph_senses(graph, train=labels("train", X1=wines, X2=isles))
    assert knowgraft.graph_senses(graph, test=test)["f1"] == 100
    (mention,) = knowgraft.link("We sailed to the island of Corvo.", graph, disambiguate=True)
    assert mention["candidates"][0]["id"] == "X2"


def test_a_product_added_after_training_is_routed_rightly(demo, write, cli):
    folder, _ = demo
    added = "P9001,Morvane 15,kettle,sand\nP9002,Morvane 35,sprinkler,chalk\n"
    edited = write("catalogue.csv", (folder / "catalogue.csv").read_text() + added)
    for product, team in [("Morvane 15", "kitchen"), ("morvane-35", "garden")]:
        text = f"My {product} makes a rattling noise"
        outcome = cli("predict", folder / "router", "--text", text, "--graph", edited, "--json")
        assert outcome.json[0]["answer"] == team
