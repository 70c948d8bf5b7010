"""What we write, checked by Label Studio's own SDK and by the sssom package: `make test-extras`."""

import json

import pytest

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.data.writing import WRITERS, LabelForm, Mark, MarkedText, TextLabel

import toy
from helpers import exported

NEEDS = "needs the `formats` extra"
ODD = ['<b>"&amp;', "$text", "two\nlines", "😀"]


@pytest.fixture
def interface_of():
    """The SDK's reading of the configuration, once it has passed that and every task."""
    sdk = pytest.importorskip("label_studio_sdk.label_interface", reason=NEEDS)

    def checked(path):
        interface = sdk.LabelInterface(path.with_suffix(".config.xml").read_text("utf-8"))
        interface.validate()
        for task in json.loads(path.read_bytes()):
            assert interface.validate_task({"data": task["data"]})
            assert interface.validate_prediction(task["predictions"][0], return_errors=True) == []
        return interface

    return checked


@pytest.mark.parametrize(
    "task", ["tagging", "classification", "multilabel", "regression", "typing", "relation"]
)
def test_label_studio_takes_a_models_answers(interface_of, quick_model, tmp_path, task):
    rows = [{"text": "😀 We saw leaf rust.\r\nA refund"}, {"text": "Nothing"}]
    rows = toy.task_rows(task, 2) if task in ("typing", "relation") else rows
    out = tmp_path / "out.json"
    knowgraft.load(quick_model(task)).predict_to(out, rows, to="label-studio", keep=True)
    result = json.loads(out.read_bytes())[0]["predictions"][0]["result"][0]
    wrong = result | {"value": {name: ["no such label"] for name in result["value"]}}
    assert not interface_of(out).validate_prediction({"result": [wrong]})


def test_label_studio_takes_links_and_terms(interface_of, quick_model, tmp_path):
    model, texts = quick_model("tagging"), ["root rot", "unknown", ""]
    knowgraft.link_to(tmp_path / "a.json", texts, model / "graphs" / "0", to="label-studio")
    knowgraft.lookup_to(tmp_path / "b.json", texts, model=model, to="label-studio")
    for name in ("a.json", "b.json"):
        assert interface_of(tmp_path / name).get_control("label").labels == ["garden"]


@pytest.mark.parametrize("kind", ["spans", "class", "classes"])
@pytest.mark.parametrize("more", [0, 100])
def test_label_studio_takes_any_labels(interface_of, tmp_path, kind, more):
    form = LabelForm(kind, dict.fromkeys([*ODD, *map(str, range(more))], "a $name"))
    texts = [MarkedText(label, "one", [Mark(0, 3, label)] * (kind == "spans")) for label in ODD]
    if kind != "spans":
        texts = [text.with_fields(answers=[TextLabel(text.id)], pair="two") for text in texts]
    WRITERS["label-studio"].write(
        [t.with_fields(form=form) for t in texts], tmp_path / "o.json", False
    )
    control = interface_of(tmp_path / "o.json").get_control(
        "labels" if kind == "classes" else "label"
    )
    assert len(control.labels) == len(form.labels) and "$text" in control.labels


def test_an_annotation_that_the_sdk_makes_reads_back(interface_of, tmp_path):
    out = tmp_path / "out.json"
    WRITERS["label-studio"].write([MarkedText("d", "😀 flu", [Mark(2, 5, "A", "D:1")])], out, False)
    interface, (task,) = interface_of(out), exported(out)
    box = interface.get_control("corrected_id").label(text=["D:2"])._dict() | {"id": "T1"}
    annotation = {"result": [*task["annotations"][0]["result"], box]}
    assert interface.validate_annotation(annotation)
    out.write_text(json.dumps([task | {"annotations": [annotation]}]))
    ((span,),) = [example.label for example in read_data(out, DataOptions()).examples]
    assert (span, span.ids) == ((2, 5, "A"), ("D:2",))


def test_sssom_parses_and_validates_a_mapping_set(encoder, tmp_path, caplog):
    parsers = pytest.importorskip("sssom.parsers", reason=NEEDS)
    from sssom.validators import validate

    ids = ["http://purl.obolibrary.org/obo/CL_0000540", "https://shop.test/p#bolt", "hex nut"]
    ids += ["MESH:D011014", "HP:0001250", "own_scheme:7"]
    names = ["neuron", "bolt", "nut", "pneumonia", "seizure", 'a "quoted" #1']
    graph = [{"id": id, "name": name, "synonyms": ""} for id, name in zip(ids, names, strict=True)]
    terms, out = (
        [*names, "pnuemonia", "=a\tsevere\r\nseizure 😀", "unknown", ""],
        tmp_path / "o.tsv",
    )
    knowgraft.lookup_to(out, terms, graph, to="sssom", encoder=encoder)
    # Its strict mode refuses just the files whose metadata is sound, so heed its warnings instead.
    caplog.clear()
    mappings = parsers.parse_sssom_table(out)
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []
    assert all(not report.results for report in validate(mappings).values())
    frame = mappings.df.sort_values("subject_id")
    assert frame["subject_id"].tolist() == [f"term:{number}" for number in range(len(terms))]
    assert frame["subject_label"].tolist()[:6] == names
    assert [*map(mappings.converter.expand, frame["object_id"][:2])] == ids[:2]
    assert frame["object_id"].tolist()[3:7] == [*ids[3:], ids[3]]
