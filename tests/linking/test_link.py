"""`link` on a text and on a corpus."""

import csv
import json
import pickle

import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.linking import link as linking

from helpers import jsonl, python

TEXTS = ["😀 Flu,\r\nthen pnuemonia.", "Nothing here.", "=A basal cell\r\ncarcinoma"]
FOUND = [[(2, 5, "D:1"), (13, 22, "D:2")], [], [(3, 24, "D:3"), (15, 24, "D:4")]]


@pytest.fixture
def terms(write):
    rows = "D:1,Flu\nD:2,Pneumonia\nD:3,Basal cell carcinoma\nD:4,Carcinoma\nD:5,Cold\nD:6,Cold\n"
    return write("terms.csv", "id,name\n" + rows)


@pytest.fixture
def corpus(write):
    return write("notes.jsonl", jsonl({"text": text} for text in TEXTS))


def places(mentions):
    return [(mention["start"], mention["end"], mention["id"]) for mention in mentions]


def test_only_the_flag_makes_linking_exact(cli, terms):
    arguments = "link", "--graph", terms, "--text", TEXTS[0], "--json"
    assert places(cli(*arguments, "--no-approximate").json) == FOUND[0][:1]
    found = cli(*arguments, "--approximate").json
    assert places(found) == FOUND[0]
    assert cli(*arguments).json == found
    assert [mention["match"] for mention in found] == ["exact", "spelling"]
    assert found[0]["confidence"] > found[1]["confidence"]


def test_an_ambiguous_name_is_less_sure_however_few_candidates_are_shown(terms):
    flu, cold = knowgraft.link("Flu, or a cold.", terms)
    assert 0 < cold["confidence"] < 0.5 < flu["confidence"] < 1
    _, capped = knowgraft.link("Flu, or a cold.", terms, max_candidates=1)
    assert (capped["candidates"][0]["score"], capped["confidence"]) == (1, cold["confidence"])


@pytest.mark.parametrize("approximate", [False, True])
@pytest.mark.slow
def test_in_a_lexicon_every_word_is_a_mention(wordnet, approximate):
    found = knowgraft.link("The dog ran to a bank.", wordnet, approximate=approximate)
    assert [mention["text"] for mention in found] == ["dog", "ran", "bank"]


def test_unsure_and_nested_mentions_can_be_left_out(terms):
    text, flags = "A cold, and basal cell carcinoma.", {"approximate": True}
    assert len(knowgraft.link(text, terms, **flags)) == 3
    assert [m["id"] for m in knowgraft.link(text, terms, nested=False, **flags)] == ["D:5", "D:3"]
    sure = knowgraft.link(text, terms, min_confidence=0.5, approximate=False)
    assert [m["id"] for m in sure] == ["D:3"]


def test_a_corpus_gives_each_examples_mentions(cli, terms, corpus):
    found = cli("link", "--graph", terms, corpus, "--approximate", "--json").json
    assert found == [
        {"id": number, "mentions": knowgraft.link(text, terms, approximate=True)}
        for number, text in enumerate(TEXTS)
    ]
    assert [places(example["mentions"]) for example in found] == FOUND
    assert found == list(knowgraft.link_data(TEXTS, terms, approximate=True))
    assert cli("link", "--graph", terms, corpus).out.startswith("0\t2-5\tFlu\tD:1\tFlu\t0.")


def test_a_pairs_mentions_say_which_text_they_are_in(terms, tmp_path):
    pairs = [{"id": "a", "premise": "It is no flu.", "hypothesis": "It is pneumonia."}]
    (example,) = knowgraft.link_data(pairs, terms)
    assert [(m["segment"], m["id"]) for m in example["mentions"]] == [(0, "D:1"), (1, "D:2")]
    knowgraft.link_to(tmp_path / "out.txt", pairs, terms, to="pubtator")
    written = read_data(tmp_path / "out.txt", DataOptions(use_predictions=True)).examples
    assert [(e.id, e.texts[0]) for e in written] == [
        ("a-0", "It is no flu."),
        ("a-1", "It is pneumonia."),
    ]


def _table(path):
    with path.open(newline="", encoding="utf-8") as stream:
        rows = csv.DictReader(stream, delimiter="," if path.suffix == ".csv" else "\t")
        return [
            {"id": int(row["id"]), "mentions": json.loads(row["mentions"] or "[]")} for row in rows
        ]


READERS = {
    ".json": lambda path: json.loads(path.read_bytes()),
    ".jsonl": lambda path: [json.loads(line) for line in path.read_bytes().splitlines()],
    ".csv": _table,
    ".tsv": _table,
    ".parquet": lambda path: pq.read_table(path).to_pylist(),
}


@pytest.mark.parametrize("suffix", READERS)
def test_the_suffix_names_the_format(cli, terms, corpus, tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    assert cli("link", "--graph", terms, corpus, "--approximate", "--out", out).status == 0
    assert [(row["id"], places(row["mentions"])) for row in READERS[suffix](out)] == [
        *enumerate(FOUND)
    ]


@pytest.mark.parametrize("to", ["label-studio", "brat", "pubtator"])
def test_links_read_back_as_tagging_data(cli, terms, corpus, tmp_path, to):
    out = tmp_path / "out.json" if to == "label-studio" else tmp_path / "out"
    outcome = cli("link", "--graph", terms, corpus, "--approximate", "--out", out, "--to", to)
    assert outcome.status == 0, outcome.err
    examples = read_data(out, DataOptions(use_predictions=True)).examples
    spans = [sorted((s.start, s.end, *s.ids) for s in example.label) for example in examples]
    assert spans == FOUND
    assert {span.label for example in examples for span in example.label} == {"terms"}


def test_a_corpus_is_linked_as_it_is_asked_for(terms, write, monkeypatch):
    linked, mentions = [], linking.LinkJob.mentions
    monkeypatch.setattr(
        linking.LinkJob, "mentions", lambda job, texts: linked.extend(texts) or mentions(job, texts)
    )
    stream = knowgraft.link_data(write("many.txt", "flu\n" * 5000), terms)
    assert next(stream)["mentions"][0]["id"] == "D:1"
    assert len(linked) < 1250
    assert sum(1 for _ in stream) == 4999


@pytest.mark.parametrize("header", ["Ticket number,note", "Nr,Beschreibung"])
@pytest.mark.parametrize(
    "texts", [["She has had the flu since Monday.", "Nothing was found today."], ["flu", "none"]]
)
def test_texts_that_repeat_are_not_taken_for_labels(terms, write, header, texts):
    rows = "".join(f"A{number},{texts[number % 2]}\n" for number in range(10))
    found = knowgraft.link_data(write("tickets.csv", f"{header}\n{rows}"), terms)
    assert [(row["id"], len(row["mentions"])) for row in found] == [
        (f"A{number}", 1 - number % 2) for number in range(10)
    ]


def test_reading_twice_warns_once(terms, write, notes):
    data = write("notes.txt", "Une sévère pneumonia, déjà très âgée.\n", "cp1252")
    assert len(next(knowgraft.link_data(data, terms))["mentions"]) == 1
    assert notes.text.count("is not UTF-8") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either a data file or --text"),
        (["notes.jsonl", "--text", "flu"], "either a data file or --text"),
        (["notes.jsonl", "--to", "brat"], "--out"),
        (["notes.jsonl", "--out", "o.json", "--to", "bart"], "brat"),
        (["notes.jsonl", "--out", "o.xml"], ".parquet"),
        (["notes.jsonl", "--out", "o.csv", "--to", "label-studio"], ".json"),
        (["notes.jsonl", "--out", "notes.jsonl", "--force"], "would replace the input"),
        (["notes.jsonl", "--out", "terms.csv", "--to", "mentions", "--force"], "the input"),
        (["notes.jsonl", "--out", ".", "--to", "brat", "--force"], "leaves it alone"),
        (["broken.jsonl", "--out", "o.json"], "line 1501"),
        (["notes.jsonl", "--min-confidence", "2"], "at most 1"),
        (["notes.jsonl", "--approximate", "--no-phrases"], "--no-phrases"),
    ],
)
def test_mistakes_change_nothing(cli, terms, corpus, write, monkeypatch, arguments, message):
    write("broken.jsonl", jsonl([{"text": "flu"}] * 1500) + '{"text": \n')
    monkeypatch.chdir(corpus.parent)
    before = {path: path.read_bytes() for path in corpus.parent.iterdir()}
    outcome = cli("link", "--graph", terms, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in corpus.parent.iterdir()} == before


@pytest.mark.parametrize("kind", [knowgraft.Linker, knowgraft.ApproximateLinker])
def test_a_mention_has_ids_and_names_and_is_still_four_values(terms, kind):
    flu, *_ = found = kind(terms)("😀 FLU or a cold")
    start, end, entities, priors = flu
    assert flu == (2, 5, entities, (1.0,)) == knowgraft.Mention(start, end, entities, priors)
    assert (flu.text, flu.id, flu.name) == ("FLU", "D:1", "Flu")
    assert "id='D:1', name='Flu'" in repr(found)
    assert (flu._replace(end=4).text, knowgraft.Mention(*flu).id) == ("FL", None)
    pickled = pickle.dumps(found)
    assert pickle.loads(pickled)[0].names == ("Flu",) and b"KnowledgeGraph" not in pickled


def test_mentions_show_themselves_in_a_notebook_and_text_stays_text():
    graph = [{"id": '"><i>1', "name": "<b>flu</b>", "synonyms": "flu"}]
    text = "<script>x</script> flu \ud83d"
    bare = knowgraft.Linker(graph)(text)
    for shown in (knowgraft.link(text, graph), bare, bare[0]):
        page = shown._repr_html_()
        assert "&lt;b&gt;flu" in page and page.encode()
        assert not any(tag in page for tag in ("<script", "<b>", "<i>"))
        assert ("flu</mark>" in page) == isinstance(shown, list)


def test_linking_a_text_to_a_built_graph_imports_no_reader_and_no_other_command(tmp_path):
    knowgraft.build_graph([{"name": "net"}], tmp_path / "graph")
    code = (
        "import sys; from knowgraft.cli import main\n"
        "main(['link', '--graph', sys.argv[1], '--text', 'two nets', '--json'])\n"
        "print(*sys.modules)"
    )
    printed = python(code, tmp_path / "graph").split()
    assert '"nets",' in printed
    ours = (
        "graph.formats data.input data.results data.writing cli.models tasks linking.senses".split()
    )
    slow = {"pyarrow.compute", "rich.console", "rapidfuzz", *(f"knowgraft.{name}" for name in ours)}
    assert slow.isdisjoint(printed)


def test_linking_is_approximate_unless_something_else_is_asked_for():
    terms, text = [{"id": "D1", "name": "pneumonia"}], "She has pnuemonia."
    assert [mention["id"] for mention in knowgraft.link(text, terms)] == ["D1"]
    for options in ({"approximate": False}, {"linker": "exact"}, {"phrases": False}):
        assert knowgraft.link(text, terms, **options) == []


def test_an_encoder_that_cannot_be_loaded_points_to_exact_linking(tmp_path):
    terms, missing = [{"id": "D1", "name": "pneumonia"}], tmp_path / "no" / "such" / "encoder"
    with pytest.raises(knowgraft.KnowgraftError, match=r"--no-approximate .* needs no download"):
        knowgraft.link("pneumonia", terms, encoder=missing)
    assert knowgraft.link("pneumonia", terms, encoder=missing, approximate=False)


def test_a_lexicon_is_linked_exactly_by_default(wordnet):
    assert knowgraft.link("bank", wordnet) == knowgraft.link("bank", wordnet, approximate=False)


@pytest.mark.parametrize("command", ["link", "lookup"])
def test_every_text_flag_is_answered(command, cli, encoder, tmp_path):
    (path := tmp_path / "tools.csv").write_text("id,name\nT1,saw\nT2,rasp\n")
    flags = ["--encoder", encoder] * (command == "lookup")
    out = cli(command, "--graph", path, "--text", "saw", "--text", "rasp", *flags).out
    assert "T1" in out and "T2" in out
