"""What became of each id between two releases of a graph."""

import json

import pytest

import knowgraft
from knowgraft.graph.releases import Release

OLD = """id,name,synonyms,parent
F1,Fault,,
F2,Leak,,F1
F3,Seepage,,F1
F4,Drip,,F3
F5,Gremlin,,F1
F6,Rust,,F1
F7,Noise,,F1
F8,Wear,corrosion,F1
F9,Corrosion,,F1
"""
NEW = """id,name,synonyms,parent
F1,Fault,,
F2,Leak,seepage,F1
F4,Drip,,F2
F6,Rusting,,F8
F8,Wear,corrosion,F1
F10,Hum,noise,F1
F11,Rattle,noise,F1
"""
OBO = """[Term]\nid: X:01\nname: oak\nalt_id: X:02\nequivalent_to: Y:77
[Term]\nid: X:03\nname: elm
[Term]\nid: X:04\nname: tree\nis_obsolete: true\nreplaced_by: X:01\nreplaced_by: X:03
[Term]\nid: X:05\nname: wood\nis_obsolete: true\nconsider: X:03
[Term]\nid: X:06\nname: holm\nis_obsolete: true\nreplaced_by: X:07
[Term]\nid: X:07\nname: ilex\nis_obsolete: true\nreplaced_by: X:01
"""


def test_the_old_release_shows_that_a_name_became_a_synonym(write, cli):
    old, new = write("old.csv", OLD), write("new.csv", NEW)
    expected = {
        "added": ["F10", "F11"],
        "removed": ["F5", "F7", "F9"],
        "merged": {"F3": "F2"},
        "renamed": {"F6": {"old": "Rust", "new": "Rusting"}},
        "moved": {"F6": {"old": ["F1"], "new": ["F8"]}},
    }
    assert knowgraft.graph_diff(old, new) == expected
    assert json.loads(cli("graph", "diff", old, new, "--json").out) == expected
    lines = cli("graph", "diff", old, new).out.splitlines()
    assert "merged\tF3\tSeepage\tinto F2 (Leak)" in lines
    assert "removed\tF7\tNoise\tsplit into F10 (Hum), F11 (Rattle)" in lines
    assert "removed\tF9\tCorrosion\tconsider F8 (Wear)" in lines
    assert not any(knowgraft.graph_diff(new, new).values())


def test_the_children_of_a_replaced_row_go_to_its_successor(write):
    old = write("old.csv", "id,name,parent\nF1,Fault,\nF3,Seepage,F1\nF2,Leak,F3\nF4,Drip,F3\n")
    rows = "F1,Fault,,\nF3,Seepage,F1,F2\nF2,Leak,F1|F3,\nF4,Drip,F3,\n"
    new = write("new.csv", f"id,name,parent,replaced_by\n{rows}")
    changes = knowgraft.graph_diff(old, new)
    assert changes["merged"] == {"F3": "F2"} and [*changes["moved"]] == ["F2"]
    assert knowgraft.open_graph(new).about.triples == 2


def test_a_column_of_old_codes_adds_no_entity(write):
    old = write("old.csv", "id,name\nF1,Leak\nF2,Seepage\nF4,Noise\n")
    new = write("new.csv", "id,name,old_codes\nF1,Leak,F2\nF4,Noise,\n")
    changes = knowgraft.graph_diff(old, new)
    assert (changes["added"], changes["merged"]) == ([], {"F2": "F1"})


@pytest.mark.parametrize(
    ("id", "state", "ids"),
    [
        ("X:01", "current", ()),
        ("x_01", "current", ()),
        ("Y:77", "current", ()),
        ("X:02", "replaced", ("X:01",)),
        ("X:06", "replaced", ("X:01",)),
        (
            "http://purl.obolibrary.org/obo/X_02",
            "replaced",
            ("http://purl.obolibrary.org/obo/X_01",),
        ),
        ("X:04", "split", ("X:01", "X:03")),
        ("X:05", "retired", ("X:03",)),
        ("Z:02", "unknown", ()),
    ],
)
def test_a_release_states_its_own_history_also_from_a_copy(write, tmp_path, id, state, ids):
    (copy := tmp_path / "copy").mkdir()
    knowgraft.open_graph(write("trees.obo", OBO)).write(copy)
    assert Release(knowgraft.open_graph(copy)).succession(id) == (state, ids)


def test_a_catalogue_number_is_succeeded_by_a_catalogue_number(write):
    def technique(id, number, **fields):
        references = [{"source_name": "mitre-attack", "external_id": number}]
        return {"id": id, "type": "tool", "name": id, "external_references": references, **fields}

    ends = {"source_ref": "old", "relationship_type": "revoked-by", "target_ref": "new"}
    objects = [technique("old", "T1", revoked=True), technique("new", "T2.001")]
    objects.append({"id": "r", "type": "relationship", **ends})
    graph = knowgraft.open_graph(
        write("a.json", json.dumps({"type": "bundle", "objects": objects}))
    )
    assert [*map(Release(graph).current_id, ["T1", "T2.001", "old"])] == ["T2.001", "T2.001", "new"]
