"""Small stand-ins for the papers' data and graphs, under their names and in their layouts."""

import gzip
import json
import struct

from helpers import jsonl

NOUNS = ("bird", "tool", "war", "colour")
SENTENCES = [f"we {verb} the {noun} Bako" for verb in ("saw", "found") for noun in NOUNS]
_PAIR = "index\tsentence1\tsentence2\tlabel", "{n}\t{a}\t{b}\t{label}"
_ENTAILED = "entailment", "not_entailment"
GLUE = {
    "CoLA": (None, "ab01\t{label}\t\t{a}", "01"),
    "SST-2": ("sentence\tlabel", "{a}\t{label}", "01"),
    "MRPC": ("Quality\t#1 ID\t#2 ID\t#1 String\t#2 String", "{label}\t{n}\t9{n}\t{a}\t{b}", "01"),
    "RTE": (*_PAIR, _ENTAILED),
    "WNLI": (*_PAIR, "01"),
    "QNLI": ("index\tquestion\tsentence\tlabel", _PAIR[1], _ENTAILED),
    "QQP": (
        "id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate",
        "{n}\t1{n}\t2{n}\t{a}\t{b}\t{label}",
        "01",
    ),
    "MNLI": (
        "index\tpromptID\tpairID\tgenre\tsentence1_binary_parse\tsentence2_binary_parse\t"
        "sentence1_parse\tsentence2_parse\tsentence1\tsentence2\tlabel1\tgold_label",
        "{n}\t{n}\t{n}e\tfiction\t( {a} )\t( {b} )\t(S {a})\t(S {b})\t{a}\t{b}\t{label}\t{label}",
        ("entailment", "neutral", "contradiction"),
    ),
    "STS-B": (
        "index\tgenre\tfilename\tyear\told_index\tsource1\tsource2\tsentence1\tsentence2\tscore",
        "{n}\tnews\tfile\t2012\t{n}\tnone\tnone\t{a}\t{b}\t{label}",
        ("0.400", "2.750", "5.000"),
    ),
}
"""Each task's header, the form of a row, and its labels."""


def write_files(folder):
    files = _graphs()
    for split, ending in (("train", "today"), ("val", "again")):
        texts = [f"{sentence} {ending}" for sentence in SENTENCES]
        dev = split.replace("val", "dev")
        for name, record in (("ReCoRD", _record), ("MultiRC", _multirc), ("COPA", _copa)):
            files[f"{name}/{split}.jsonl"] = jsonl(record(*row) for row in enumerate(texts))
        articles = [{"title": "t", "paragraphs": [_squad(*row) for row in enumerate(texts)]}]
        files[f"{dev}-v1.1.json"] = json.dumps({"version": "1.1", "data": articles})
        for task, (header, row, labels) in GLUE.items():
            rows = [
                row.format(n=n, a=text, b=texts[n - 1], label=labels[n % len(labels)])
                for n, text in enumerate(texts)
            ]
            name = "dev_matched" if (task, dev) == ("MNLI", "dev") else dev
            files[f"{task}/{name}.tsv"] = "\n".join(filter(None, [header, *rows])) + "\n"
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def _record(number, text):
    start = text.index("Bako")
    name = {"start": start, "end": start + 3}
    query = {"query": "we saw @placeholder", "answers": [name | {"text": "Bako"}], "idx": number}
    passage = {"text": text, "entities": [{"start": 0, "end": 1}, name]}
    return {"source": "CNN", "passage": passage, "qas": [query], "idx": number}


def _multirc(number, text):
    answers = [
        {"text": noun, "idx": 4 * number + at, "label": int(noun in text)}
        for at, noun in enumerate(NOUNS)
    ]
    questions = [{"question": "we saw ?", "answers": answers, "idx": number}]
    return {"idx": number, "version": 1.1, "passage": {"text": text, "questions": questions}}


def _copa(number, text):
    choices = {"choice1": "a bird", "choice2": "a tool"}
    return {"premise": text, **choices, "question": "cause", "label": number % 2, "idx": number}


def _squad(number, text):
    answers = [{"text": "Bako", "answer_start": text.index("Bako")}]
    return {"context": text, "qas": [{"id": str(number), "question": "we ?", "answers": answers}]}


def _graphs():
    parts = ("noun", "verb", "adj", "adv")
    files = {f"wordnet-3.0/{kind}.{part}": "" for kind in ("data", "index") for part in parts}
    files["wordnet-3.0/data.noun"] = "  1 WordNet 3.0\n" + "".join(
        f"{n:08} 03 n 01 {noun} 0 001 @ {(n + 1) % 4:08} n 0000 | a {noun}\n"
        for n, noun in enumerate(NOUNS)
    )
    files["wordnet-3.0/index.noun"] = "".join(
        f"{noun} n 1 1 @ 1 0 {n:08}\n" for n, noun in enumerate(NOUNS)
    )
    files["NELL.08m.1115.esv.csv.gz"] = (
        'concept:city:bako\tgeneralizations\tconcept:city\t9\t0.99\tCPL\t"Bako" \t\tBako\t\t'
        "concept:city\t\tCPL\n"
    )
    files["nell_concept2vec.txt"] = "concept:city 0.5 -0.25 1.0\nconcept:river 0.1 0.2 0.3\n"
    edges = [(f"/c/en/{noun}", f"/c/en/{NOUNS[n - 1]}") for n, noun in enumerate(NOUNS)]
    files["conceptnet-assertions-5.7.0.csv.gz"] = "".join(
        f'/a/[/r/RelatedTo/,{head}/,{tail}/]\t/r/RelatedTo\t{head}\t{tail}\t{{"weight": 1.0}}\n'
        for head, tail in edges
    )
    files["numberbatch-en-19.08.txt.gz"] = "4 2\n" + "".join(
        f"{noun} 0.{n}5 -0.5\n" for n, noun in enumerate(NOUNS)
    )
    files["GoogleNews-vectors-negative300.bin.gz"] = b"4 2\n" + b"".join(
        noun.encode() + b" " + struct.pack("<2f", n + 0.1, -0.7) for n, noun in enumerate(NOUNS)
    )
    return files
