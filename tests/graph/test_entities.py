"""A graph's entities by id, their places in the hierarchy, and their synonyms' scopes."""

import numpy as np
import pytest

import knowgraft

ONTOLOGY = """[Term]
id: X:1
name: rock
alt_id: X:10
synonym: "stone" EXACT []
synonym: "stone" RELATED []
synonym: "matter" BROAD []
synonym: "pebble" NARROW []
synonym: "geology" RELATED []

[Term]
id: X:2
name: granite
is_a: X:1

[Term]
id: X:3
is_obsolete: true
replaced_by: X:1
replaced_by: X:2
"""


@pytest.fixture
def rocks(write):
    return knowgraft.open_graph(write("rocks.obo", ONTOLOGY))


def test_an_entity_is_found_by_its_id_or_an_old_one(rocks):
    assert rocks["X:1"] == rocks["X:10"] == rocks.entity("X:1") == rocks.entity(np.int64(0))
    assert "X:10" in rocks and list(rocks) == ["X:1", "X:2"]
    assert rocks.descendants("X:10") == ["X:2"]


@pytest.mark.parametrize(
    ("id", "message"),
    [("X:9", "no entity has the id 'X:9'"), ("rock", "a name of X:1"), ("X:3", "X:1, X:2")],
)
def test_any_other_id_is_a_key_error(rocks, id, message):
    assert id not in rocks
    with pytest.raises(KeyError, match=message) as error:
        rocks[id]
    assert isinstance(error.value, knowgraft.KnowgraftError)
    assert str(error.value).startswith("rocks: ")


def test_ancestors_and_descendants_come_once_each_and_nearest_first():
    edges = ["dc", "db", "ca", "ba", "az", "zd"]
    graph = knowgraft.open_graph([(child, "is_a", parent) for child, parent in edges])
    assert graph.ancestors("d") == ["b", "c", "a", "z"]
    assert graph.descendants("a") == ["b", "c", "d", "z"]
    assert knowgraft.open_graph([("tea", "goes_with", "milk")]).ancestors("tea") == []


def test_synonyms_keep_their_scopes_also_in_a_copy(rocks, tmp_path):
    (tmp_path / "copy").mkdir()
    rocks.write(tmp_path / "copy")
    for graph in (rocks, knowgraft.open_graph(tmp_path / "copy")):
        names = ["rock", "stone", "Matter", "pebble", "geology"]
        scopes = [graph.synonym_scope("X:1", name) for name in names]
        assert scopes == ["exact", "exact", "broad", "narrow", "related"]


def test_options_take_numpy_numbers(rocks):
    (mention,) = knowgraft.link("granite", rocks, max_candidates=np.int64(3))
    assert mention["text"] == "granite"
