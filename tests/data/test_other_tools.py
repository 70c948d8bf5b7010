"""Labelled data as annotation tools, other libraries and spreadsheets keep it."""

import json
import shutil
from collections import Counter

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data

from helpers import jsonl

WORDS = [["Ana", "de", "Luz", "saw", "Rome"], ["We", "met", "Bo", "there"]]
TAGGED = [
    ("Ana de Luz saw Rome", ((0, 10, "PER"), (15, 19, "LOC"))),
    ("We met Bo there", ((7, 9, "PER"),)),
]
BIO = "B-PER I-PER I-PER O B-LOC O O B-PER O"


def read(data, **options):
    found = read_data(data, DataOptions(**options))
    return found.task, [(example.texts[0], example.label) for example in found.examples]


def lines(form, tags=BIO, before="", between="\n"):
    tags = iter(tags.split())
    return between.join(
        before
        + "".join(
            form.format(s=s, n=n, word=word, tag=next(tags)) + "\n"
            for n, word in enumerate(words, 1)
        )
        for s, words in enumerate(WORDS)
    )


TOKEN_FILES = {
    "tag first": lines("{tag} {word}"),
    "before the part of speech": lines("{word}\t{tag}\tX{n}"),
    "after a noun chunk": lines("{word} NN B-NP {tag}"),
    "before a noun chunk": lines("{word} {tag} B-NP"),
    "two levels": lines("{n}\t{word}\t{tag}\tO", before="#\thttp://a.example\t[2009]\n"),
    "comments": lines("{word}\t{tag}", before="#id\tpart-1\n"),
    "conllu": lines(
        "{n}\t{word}\t_\tX\t_\t_\t0\t_\t_\tSpaceAfter=No|name={tag}",
        before="# text = a\n1-2\tab" + "\t_" * 8 + "\n",
    ),
    "bare": lines("{word} {tag}", "PER PER PER O LOC O O PER O"),
    "suffixes": lines("{word} {tag}", "PER_B PER_I PER_I O LOC_B O O PER_B O"),
    "lower case": lines("{word} {tag}", BIO.lower()),
    "bmes": lines("{word} {tag}", "B-PER M-PER E-PER O S-LOC O O S-PER O"),
    "numbered rows": "Sentence #,Word,POS,Tag\n" + lines("s{s},{word},X,{tag}", between=""),
    "numbered rows with tabs": "sentence_id\ttoken\tlabel\n"
    + lines("{s}\t{word}\t{tag}", between=""),
    "blank rows": "token;label\n" + lines("{word};{tag}", between=";\n"),
    "span rows": "text,start,end,label\nAna de Luz saw Rome,0,10,PER\nWe met Bo there,7,9,PER\nAna de Luz saw Rome,15,19,LOC\n",
    "gliner": jsonl(
        {"tokenized_text": words, "ner": ner}
        for words, ner in zip(WORDS, [[[0, 2, "PER"], [4, 4, "LOC"]], [[2, 2, "PER"]]], strict=True)
    ),
}


@pytest.mark.parametrize("shape", TOKEN_FILES)
def test_tagged_sentences_in_every_shape(write, shape):
    assert read(write("data.txt", TOKEN_FILES[shape])) == ("tagging", TAGGED)


def test_spacys_pairs(write):
    pairs = [(text, {"entities": spans}) for text, spans in TAGGED]
    assert read(pairs) == read(write("a.json", json.dumps(pairs))) == ("tagging", TAGGED)


def test_a_hashtag_is_a_token_and_a_bare_label_keeps_its_hyphen(write):
    path = write("a.conll", "#sale\tO\nred\tO\ntop\tt-shirt\n\nan\tO\nSMS\te-mail\n")
    assert read(path)[1] == [
        ("#sale red top", ((10, 13, "t-shirt"),)),
        ("an SMS", ((3, 6, "e-mail"),)),
    ]


def test_the_advice_on_a_treebank_works(write):
    path = write(
        "a.conllu",
        "".join(f"{n}\t{w}\t_\tNOUN" + "\t_" * 6 + "\n" for n, w in ((1, "tea"), (2, "cup"))),
    )
    with pytest.raises(KnowgraftError, match="--label-column 4"):
        read(path)
    assert read(path, label_columns=("4",))[1] == [("tea cup", ((0, 3, "NOUN"), (4, 7, "NOUN")))]


def test_a_transcripts_times_are_no_offsets():
    rows = [
        {"text": "hello there", "start": s, "end": s + 2, "label": "greeting"} for s in (1, 30, 60)
    ]
    assert read(rows)[0] == "classification"


def test_spans_that_cut_a_word_are_repaired_and_counted(notes):
    rows = [
        {"text": "Try melon now", "label": [[5, 8, " FOOD"]]},
        {"text": "😀 eat figs now", "label": [[7, 11, "FOOD "]]},
        {"text": "Add 5kg", "label": [[5, 7, "UNIT"]]},
        {"text": "Apfelbaum", "spans": None, "label": [[0, 5, "FOOD", "Apfel"]]},
    ]
    marked = [(text[start:end], label) for text, ((start, end, label),) in read(rows)[1]]
    assert marked == [("melon", "FOOD"), ("figs", "FOOD"), ("kg", "UNIT"), ("Apfel", "FOOD")]
    assert "1 spans that cut a word repaired" in notes.text


TEXTS = ["it is hot", "it is hot and wet", "it is wet"]
MULTILABEL_CONTROL = [("hot",), ("hot", "wet"), ("wet",)]


def studio(labels):
    def annotation(own):
        return {"result": [{"from_name": "weather", "type": "choices", "value": {"choices": own}}]}

    return [
        {"data": {"text": t}, "annotations": [annotation(list(own))]}
        for t, own in zip(TEXTS, labels, strict=True)
    ]


def with_labels(column, write_cell):
    return [
        {"text": text, column: write_cell(own)}
        for text, own in zip(TEXTS, MULTILABEL_CONTROL, strict=True)
    ]


@pytest.mark.parametrize(
    "rows",
    [
        with_labels("cats", lambda own: {name: float(name in own) for name in ("hot", "wet")}),
        with_labels("topic", lambda own: own[0] if len(own) == 1 else json.dumps({"choices": own})),
        with_labels("label", "#".join),
        [row | {"answer": "accept", "options": []} for row in with_labels("accept", list)],
        [
            {"text": text, "label": name, "answer": "accept" if name in own else "reject"}
            for text, own in zip(TEXTS, MULTILABEL_CONTROL, strict=True)
            for name in ("hot", "wet")
        ],
        studio(MULTILABEL_CONTROL),
    ],
)
def test_several_labels_in_every_shape(rows):
    assert read(rows) == ("multilabel", list(zip(TEXTS, MULTILABEL_CONTROL, strict=True)))


def test_single_choices_and_exclusive_categories_are_classes():
    expected = "classification", list(zip(TEXTS, "aba", strict=True))
    cats = [(text, {"cats": {"a": own == "a", "b": own == "b"}}) for text, own in expected[1]]
    assert read(studio("aba")) == read(cats) == expected


def test_fasttext(write):
    text = "".join(
        " ".join([*(f"__label__{n}" for n in own), t]) + "\n"
        for t, own in zip(TEXTS, MULTILABEL_CONTROL, strict=True)
    )
    assert read(write("a.txt", text)) == (
        "multilabel",
        list(zip(TEXTS, MULTILABEL_CONTROL, strict=True)),
    )
    assert read(write("b.txt", "__label__1 yes, please\n")) == (
        "classification",
        [("yes, please", "1")],
    )


def test_uris_and_vectors_are_lists_of_labels():
    uris = read(with_labels("label", lambda own: " ".join(f"<u:{name}>" for name in own)))
    assert uris[1][1][1] == ("u:hot", "u:wet")
    vectors = read(with_labels("labels", lambda own: [int(name in own) for name in ("hot", "wet")]))
    assert [label for _, label in vectors[1]] == [("0",), ("0", "1"), ("1",)]


def test_a_usual_name_among_columns_of_flags_is_one_label_of_several(notes):
    rows = [{"text": "too dear", "price": 1, "quality": 0, "size": 1}]
    assert read(rows) == ("multilabel", [("too dear", ("price", "size"))])
    assert "--label-column quality" in notes.text
    assert read(rows, label_columns=("quality",)) == ("classification", [("too dear", "0")])


def test_prodigys_rejections_are_the_negatives():
    verdicts = zip(TEXTS, ("accept", "ignore", "reject"), strict=True)
    rows = [{"text": text, "label": "HOT", "answer": answer} for text, answer in verdicts]
    assert read(rows)[1] == [("it is hot", "HOT"), ("it is wet", "not HOT")]


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_for_each_class(write, zipped):
    write("mail/README.md", "About")
    write("mail/spam/1.txt", "Win now\n")
    path = write("mail/ham/1.txt", "See you\n").parents[1]
    path = shutil.make_archive(path, "zip", path) if zipped else path
    assert read(path) == ("classification", [("See you", "ham"), ("Win now", "spam")])
    assert [e.id for e in open_data(path, DataOptions(), labelled=False).examples] == [
        "ham/1",
        "spam/1",
    ]


def test_labels_that_differ_only_in_spelling_are_one_however_late_they_come():
    labels = ["1"] * 1000 + ["1.0", "2.0"]
    found = read([{"text": "some text", "label": label} for label in labels])[1]
    assert Counter(label for _, label in found) == {"1": 1001, "2.0": 1}


def test_codes_that_look_like_one_number_stay_apart_beside_other_codes():
    codes = ["250", "250.0", "250.00", "V10", *(f"{400 + n}.1" for n in range(30))]
    task, found = read([{"text": "some text", "label": code} for code in [*codes, "a b", "a  b"]])
    assert (task, [label for _, label in found]) == ("classification", [*codes, "a b", "a b"])


@pytest.mark.parametrize(
    ("columns", "answer"), [("C A B", "A"), ("option_3 option_1 option_2", "1")]
)
def test_an_answer_names_its_column_wherever_that_stands(columns, answer):
    row = {"question": "Which?"} | dict(zip(columns.split(), ("ash", "elm", "oak"), strict=True))
    rows = [row | {"answer": answer}, row | {"answer": columns.split()[0][-1]}]
    assert [e.choices[e.label] for e in read_data(rows, DataOptions()).examples] == ["elm", "ash"]


def test_a_relations_arguments_are_part_of_the_input():
    rows = [{"sentence": "Al met Bo", "subj": "Al", "obj": "Bo", "label": "met"}]
    found = read_data(rows, DataOptions())
    assert found.examples[0].texts == ("Al met Bo", "Al\nBo")
    (later,) = open_data(rows, DataOptions(), labelled=False, remembered=found.columns).examples
    assert later.texts == found.examples[0].texts


def test_a_column_that_decides_the_label_is_named_and_the_advice_works(notes):
    rows = [
        {"text": "good food, slow staff", "aspect": a, "label": b}
        for a, b in (("food", "pos"), ("staff", "neg"))
    ]
    assert knowgraft.data_info(rows)["duplicates"] == 1
    assert "differ in aspect" in notes.text and "not used: aspect" in notes.text
    assert knowgraft.data_info(rows, pair_columns="aspect")["duplicates"] == 0


@pytest.mark.parametrize("cell", [[[0, 4]], {"a": "b"}])
def test_nested_values_never_become_labels(cell):
    with pytest.raises(KnowgraftError, match="not of lists or objects"):
        read([{"text": "some text", "label": cell}], task="multilabel")
