"""A tagger's spans say what the text asserts, by the rules or as labelled statuses correct them."""

import itertools

import pytest

import knowgraft
from knowgraft.text.assertions import STATUSES

import garden
from helpers import BRISK

# The rules miss that "shrugged off" denies a disease, and take "no dearth of" for a denial.
FRAMES = {
    "We saw {} today.": False,
    "There is no {} here.": True,
    "The bed shrugged off {} again.": True,
    "We had no dearth of {} there.": False,
}


def rows(frames, names=("leaf rust", "root rot", "fire blight"), repeats=3):
    found = []
    for number, frame, name in itertools.product(range(repeats), frames, names):
        start = frame.index("{}")
        span = {"start": start, "end": start + len(name), "label": "disease"}
        text = f"{frame.format(name)} Row {number}."
        found.append({"text": text, "spans": [span | {"negated": frames[frame]}]})
    return found


def only_span(model, text):
    (span,) = model.predict([text])[0].answer
    return span


@pytest.fixture(scope="module")
def train(tmp_path_factory, encoder):
    plants = garden.build(tmp_path_factory.mktemp("garden"))
    return lambda data=None, **options: knowgraft.train(
        data, **{"graphs": plants, "encoder": encoder, "task": "tagging"} | options
    )


def test_every_span_has_the_rules_statuses(train):
    text = "There is no leaf rust here."
    span = only_span(train(), text)
    (expected,) = knowgraft.assertions(text, [(12, 21)])
    assert span["negated"] and {name: span[name] for name in (*STATUSES, "cues")} == expected


def test_labelled_statuses_correct_the_rules(train, tmp_path):
    train(rows(FRAMES), method="lexicon", out=tmp_path / "model")
    model = knowgraft.load(tmp_path / "model")
    missed = only_span(model, "A tree shrugged off apple scab.")
    assert missed["negated"] and missed["cues"][0]["text"] in ("shrugged", "off")
    mistaken = only_span(model, "We had no dearth of apple scab.")
    assert mistaken["negated"] is False and mistaken["cues"] == []
    assert only_span(model, "A tree without apple scab.")["negated"]
    assert only_span(model, "There is possible apple scab.")["uncertain"]
    assert b"shrugged" not in (tmp_path / "model/tagger/tagger.json").read_bytes()

    scores = model.evaluate(rows(FRAMES, ["apple scab"], 1))["statuses"]
    assert scores == {"negated": {"f1": 100, "rules_f1": 50, "spans": 2}}


def test_the_rules_are_kept_where_labels_do_no_better(train, notes):
    model = train(rows(dict(list(FRAMES.items())[:2])), method="lexicon")
    assert "The rules are kept" in notes.text
    assert not model.predictor.tagger.status_models


@pytest.mark.parametrize("with_graph", [True, False])
def test_a_tagger_keeps_the_users_cues(with_graph, train, encoder, write, tmp_path):
    cues = write("cues.ini", "[en]\rnegated before = shrugged off\r")
    options = {"cues": [cues], "out": tmp_path / "model"}
    data = rows({"A tree shrugged off {} today.": True}, repeats=8)
    if with_graph:
        train(**options)
    else:
        knowgraft.train(data, encoder=encoder, steps=20, **BRISK, **options)
    cues.unlink()
    span = only_span(knowgraft.load(tmp_path / "model"), data[0]["text"])
    assert span["negated"] and [cue["text"] for cue in span["cues"]] == ["shrugged off"]


def test_data_with_no_statuses_gets_no_score_for_them(train):
    assert "statuses" not in train().evaluate(garden.documents(2))


@pytest.mark.parametrize(("language", "negated"), [(None, True), ("hu", None)])
def test_a_tagger_with_no_graph_has_the_rules_of_its_language(encoder, language, negated):
    data = rows({"There is no {} here.": True}, repeats=8)
    model = knowgraft.train(data, encoder=encoder, language=language, steps=20, **BRISK)
    assert only_span(model, data[0]["text"])["negated"] is negated
