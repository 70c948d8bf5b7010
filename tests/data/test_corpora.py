"""Annif's corpora, BioC, WebAnno TSV and spaCy's pairs."""

import json
import os
import random
import re
from xml.sax.saxutils import escape

import pytest

from knowgraft import KnowgraftError
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data

from helpers import jsonl

ROUNDS = int(os.environ.get("KNOWGRAFT_FUZZ_ROUNDS", "25"))
ROSE, SOIL = "http://plants.example/rose", "http://plants.example/soil"
TEXTS = ['Pruning "old" roses', "Soil, and roses", "A diary"]
SUBJECTS = [(ROSE,), (SOIL, ROSE), ()]


def examples(path, **options):
    return read_data(path, DataOptions(**options)).examples


def texts(path):
    return [e.texts[0] for e in open_data(path, DataOptions(), labelled=False).examples]


def marked(example):
    return [
        (example.texts[0][span.start : span.end], span.label, *span.ids) for span in example.label
    ]


def annif_files(form):
    rows = list(zip(TEXTS, SUBJECTS, strict=True))
    records = [{"text": t, "subjects": [{"uri": uri, "label": "x"} for uri in s]} for t, s in rows]
    if form in ("tsv", "key"):
        files = {f"c/{n}.txt": text for n, text in enumerate(TEXTS)}
        return files | {
            f"c/{n}.{form}": "".join(f"<{uri}>\tx\r\n" for uri in s) for n, s in enumerate(SUBJECTS)
        }
    if form == "json":
        return {f"c/{n}.json": json.dumps(record) for n, record in enumerate(records)}
    if form == "jsonl":
        return {"c.jsonl": jsonl(records)}
    if form == "csv":
        lines = ['"{}",{}\n'.format(t.replace('"', '""'), " ".join(s)) for t, s in rows]
        return {"c.csv": "text,subject_uris\n" + "".join(lines)}
    return {"c.tsv": "".join(f"{t}\t{form.join(f'<{uri}>' for uri in s)}\n" for t, s in rows)}


@pytest.mark.parametrize("form", ["tsv", "key", "json", "jsonl", "csv", " ", "\t"])
def test_each_of_annifs_formats_gives_the_same_subjects(write, tmp_path, form):
    paths = [write(name, content) for name, content in annif_files(form).items()]
    path = tmp_path / "c" if paths[1:] else paths[0]
    found = read_data(path, DataOptions())
    assert (found.task, [e.label for e in found.examples]) == ("multilabel", SUBJECTS)
    assert [e.texts[0] for e in found.examples] == texts(path) == TEXTS


def test_a_key_file_may_list_names_and_a_text_may_lack_one(write, tmp_path, notes):
    for name, content in {"a.txt": "One", "a.key": "wild roses\n\nsoil\n", "b.txt": "Two"}.items():
        write(name, content)
    assert [(e.id, e.label) for e in examples(tmp_path)] == [("a", ("wild roses", "soil"))]
    assert "1 texts that nobody annotated" in notes.text
    assert texts(tmp_path) == ["One", "Two"]


@pytest.mark.parametrize("form", ["{}\t{}", '"{}"\t"{}"', '"{}";{}', '"{}"\t{}'])
def test_short_texts_as_a_spreadsheet_saves_them(write, form):
    rows = [
        (text, " ".join(f"<{uri}>" for uri in s)) for text, s in zip(TEXTS, SUBJECTS, strict=True)
    ]
    lines = [
        form.format(text.replace('"', '""' if '"' in form else '"'), uris) for text, uris in rows
    ]
    found = examples(write("a.tsv", "\r\n".join(lines)))
    assert [(e.texts[0], e.label) for e in found] == list(zip(TEXTS, SUBJECTS, strict=True))


def test_spacys_pairs_under_a_key(write):
    pairs = [["Rust here", {"entities": [[0, 4, "Fault"]]}], None, ["Fine", {"entities": []}]]
    path = write("a.json", json.dumps({"classes": ["Fault"], "annotations": pairs}))
    assert [*map(marked, examples(path))] == [[("Rust", "Fault")], []]


def as_xml(tag, node):
    """Write a node of BioC's JSON as its XML."""
    is_empty = tag in ("location", "node")
    keys = [key for key in node if is_empty or (key == "id" and tag != "document")]
    parts = [f'<infon key="{k}">{escape(v)}</infon>' for k, v in node.get("infons", {}).items()]
    for key, value in node.items():
        if isinstance(value, list):
            parts += [as_xml(key[:-1], item) for item in value]
        elif key not in (*keys, "infons"):
            parts.append(f"<{key}>{escape(str(value))}</{key}>")
    attributes = "".join(f' {key}="{node[key]}"' for key in keys)
    return f"<{tag}{attributes}>{''.join(parts)}</{tag}>"


def bioc_file(write, form, document):
    collection = {"infons": {}, "documents": [document]}
    content = as_xml("collection", collection) if form == "xml" else json.dumps(collection)
    return write(f"a.{form}", content)


def annotation(id, text, *places, **infons):
    locations = [{"offset": offset, "length": length} for offset, length in places]
    return {"id": id, "infons": {"type": "Fault", **infons}, "text": text, "locations": locations}


@pytest.mark.parametrize("form", ["xml", "json"])
def test_biocs_sentences_locations_statuses_and_relations(write, form, notes):
    title = {
        "offset": 0,
        "text": "Rust, rust and Rust",
        "annotations": [annotation("1", "Rust", (0, 4), (15, 4), MESH="D1")],
    }
    listed = [
        annotation("2", "oil leak", (23, 3), (27, 4), identifier="D2|D3", negation="True"),
        annotation("3", "air loss", (33, 3), (45, 4)),
    ]
    sentences = [{"offset": 20, "text": "No oil leak."}, {"offset": 33, "text": "air and gas loss"}]
    relations = [
        {"infons": {"type": "causes"}, "nodes": [{"refid": "1"}, {"refid": "2"}]},
        {"infons": {"type": "with", "entity1": "D1", "entity2": "D2"}},
    ]
    body = {"offset": 20, "sentences": sentences, "annotations": listed}
    path = bioc_file(write, form, {"id": "7", "passages": [title, body], "relations": relations})
    (found,) = examples(path)
    assert (found.id, found.texts[0]) == ("7", "Rust, rust and Rust\nNo oil leak. air and gas loss")
    assert marked(found) == [*[("Rust", "Fault", "D1")] * 2, ("oil leak", "Fault", "D2", "D3")]
    assert [span.statuses["negated"] for span in found.label] == [False, False, True]
    assert found.relations == (("causes", found.label[0], found.label[2]), ("with", "D1", "D2"))
    assert "1 split spans left out" in notes.text


WORDS = ["é", "😀", "泵", "a_b", "[1]", "x|y", "->", "\\t", "*", ";", "<&>", "#", "leak"]


def sentences_of(rng):
    """Words that are all different, so that each span has one right place."""
    numbers = iter(range(100))
    return [
        [f"{rng.choice(WORDS)}{next(numbers)}" for _ in range(rng.randint(1, 6))] for _ in range(3)
    ]


def random_bioc(rng, size):
    passages, wanted, offset = [], [], 0
    for words in sentences_of(rng):
        first = rng.randrange(len(words))
        quote, before = " ".join(words[first : first + 2]), " ".join([*words[:first], ""])
        listed = [annotation("1", quote, (offset + size(before), size(quote)), identifier="D1")]
        passages.append({"offset": offset, "text": " ".join(words), "annotations": listed})
        offset += size(" ".join(words)) + rng.randint(0, 2)
        wanted.append((quote, "Fault", "D1"))
    return {"id": "1", "passages": passages}, wanted


@pytest.mark.parametrize("form", ["xml", "json"])
@pytest.mark.parametrize(
    "size", [len, lambda text: len(text.encode())], ids=["characters", "bytes"]
)
def test_any_bioc_span_is_found_in_either_unit(write, form, size):
    for seed in range(ROUNDS):
        document, wanted = random_bioc(random.Random(seed), size)
        assert marked(*examples(bioc_file(write, form, document))) == wanted, seed


def escaped(text):
    return re.sub(r"[\\\[\]|_;*]|->", r"\\\g<0>", text)


def random_webanno(rng):
    lines = ["#FORMAT=WebAnno TSV 3.3", "#T_SP=webanno.custom.Thing|identifier|value", "", ""]
    sentences, wanted, offset = sentences_of(rng), set(), 0
    for s, words in enumerate(sentences, 1):
        stacked = [(rng.randrange(len(words)), rng.choice(WORDS), 10 * s + n) for n in range(2)]
        wanted |= {
            (" ".join(words[first : first + 2]), f"{label}{n}", f"K|{n}")
            for first, label, n in stacked
        }
        lines.append(f"#Text={escaped(' '.join(words))}")
        for t, word in enumerate(words):
            here = [(label, n) for first, label, n in stacked if first <= t < first + 2]
            ids = "|".join(f"K\\|{n}[{n}]" for _, n in here) or "_"
            labels = "|".join(f"{escaped(label)}{n}[{n}]" for label, n in here) or "_"
            end = offset + len(word.encode("utf-16-le")) // 2
            lines.append(f"{s}-{t + 1}\t{offset}-{end}\t{escaped(word)}\t{ids}\t{labels}\t")
            offset = end + 1
        lines.append("")
    return rng.choice(["\n", "\r\n"]).join(lines), "\n".join(map(" ".join, sentences)), wanted


def test_any_webanno_span_is_found_however_it_is_stacked_and_escaped(write):
    for seed in range(ROUNDS):
        content, text, wanted = random_webanno(random.Random(seed))
        (found,) = examples(write("a.tsv", content))
        assert (found.texts[0], set(marked(found))) == (text, wanted), seed


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_webannos_layers_are_found_with_any_line_ends(write, end):
    content, _, wanted = random_webanno(random.Random(1))
    (found,) = examples(write("a.tsv", content.replace("\n", end).encode()))
    assert wanted and set(marked(found)) == wanted


LAYERS = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Part|
#T_SP=webanno.custom.Finding|negated|kind
#T_RL=webanno.custom.Link|value|BT_webanno.custom.Finding


#Sentence.id=1
#Text=😀valve rust
#Text=oil leak
1-1 0-7 😀valve N _ _ _ _ _
1-1.1 2-7 valve _ * _ _ _ _
1-2 8-12 rust N _ true Wear _ _
1-3 13-16 oil N _ false[1] Loss[1] causes 1-2[0_1]
1-4 17-21 leak N _ false[1] Loss[1] _ _
"""


def test_webannos_layers_parts_of_tokens_and_relations(write, tmp_path):
    content = re.sub(r"(?m)^1-.*", lambda row: row[0].replace(" ", "\t"), LAYERS)
    paths = [write(name, content) for name in ("a.tsv", "b.tsv")]
    found, _ = examples(tmp_path)
    assert found.texts[0] == "😀valve rust\noil leak"
    assert marked(found) == [("valve", "Part"), ("rust", "Wear"), ("oil leak", "Loss")]
    assert [span.statuses["negated"] for span in found.label] == [False, True, False]
    assert found.relations == (("causes", *found.label[1:]),)
    assert [span.label for span in examples(paths[0], label_columns=("POS",))[0].label] == ["N"] * 4
    assert "causes" in {e.label for e in examples(paths[0], task="relation", pair_sentences=2)}


@pytest.mark.parametrize("form", ["xml", "json", "webanno", "annif"])
def test_a_damaged_corpus_is_refused_or_gives_spans_within_its_text(write, form):
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        if form in ("xml", "json"):
            path = bioc_file(write, form, random_bioc(rng, len)[0])
        else:
            path = write(
                "a.tsv", random_webanno(rng)[0] if form == "webanno" else annif_files("\t")["c.tsv"]
            )
        parts = re.findall(r"(?s)\w+|.", path.read_text("utf-8"))
        for _ in range(rng.randint(1, 3)):
            parts[rng.randrange(len(parts))] = rng.choice(
                [*WORDS, "", "0", "999", "null", "\t", "\n"]
            )
        try:
            found = read_data(write(path.name, "".join(parts)), DataOptions())
        except KnowgraftError:
            continue
        for example in found.examples if found.task == "tagging" else ():
            assert all(
                0 <= start < end <= len(example.texts[0]) for start, end, _ in example.label
            ), seed
