import pytest

import knowgraft

# id, name, synonyms, parent
TERMS = [
    ("X:01", "disease", ["disorder"], ""),
    ("X:02", "lung disease", ["pulmonary disorder"], "X:01"),
    ("X:03", "pneumonia", ["lung inflammation"], "X:02"),
    ("X:04", "kidney disease", ["renal disorder"], "X:01"),
    ("X:05", "kidney stone", ["renal calculus"], "X:04"),
    ("X:06", "kidney tumor", ["renal tumor"], "X:04"),
    ("X:07", "Wilson disease", ["copper storage disease"], "X:01"),
    ("X:08", "Wolman disease", ["WD"], "X:01"),
    ("X:09", "diabetes", [], "X:01"),
    ("X:10", "diabetes type 1", [], "X:09"),
    ("X:11", "diabetes type 2", [], "X:09"),
    ("X:12", "common cold", ["cold"], "X:02"),
    ("X:13", "hypothermia", ["cold"], "X:01"),
    ("X:14", "Ménière's disease", [], "X:01"),
    ("X:15", "alpha thalassemia", [], "X:01"),
    ("X:16", "heart burn", [], "X:01"),
    ("X:17", "shingles (viral)", [], "X:01"),
    ("X:18", "embryonic germ tumor", [], "X:01"),
]


def obo(terms):
    stanzas = [
        f"[Term]\nid: {id}\nalt_id: OLD:9{id[2:]}\nname: {name}\n"
        + "".join(f'synonym: "{synonym}" EXACT []\n' for synonym in synonyms)
        + f"is_a: {parent}\n" * bool(parent)
        for id, name, synonyms, parent in terms
    ]
    return "\n".join(["format-version: 1.2\n", *stanzas])


@pytest.fixture(scope="session")
def edited_ailments(tmp_path_factory):
    def build(edit):
        folder = tmp_path_factory.mktemp("ailments")
        (folder / "ailments.obo").write_text(obo(edit(TERMS)), "utf-8")
        return knowgraft.build_graph(folder / "ailments.obo", folder / "graph")

    return build


@pytest.fixture(scope="session")
def ailments(edited_ailments):
    return edited_ailments(list)


@pytest.fixture(scope="session")
def index(ailments, encoder):
    return knowgraft.open_index(ailments, encoder=encoder)


@pytest.fixture
def look_up(cli, ailments, encoder):
    return lambda *words: cli("lookup", "--graph", ailments.path, "--encoder", encoder, *words)
