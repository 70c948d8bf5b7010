"""What other tools and publishers export: each in the shape that its specification gives."""

import json
import shutil

import networkx
import pytest

import knowgraft

from helpers import entity, facts, jsonl
from samples import GRAPHS

OBO = "http://purl.obolibrary.org/obo/"
PREFIXES = """@prefix : <http://a.example/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix dct: <http://purl.org/dc/terms/> .
"""


def named_facts(graph):
    return {(entity(graph, h).label, r, entity(graph, t).label) for h, r, t in facts(graph)}


def turtle(write, body, **options):
    return knowgraft.open_graph(write("a.ttl", PREFIXES + body), **options)


class TestRdf:
    def test_a_users_own_predicates_are_facts_whatever_their_names(self, write, notes):
        graph = turtle(
            write,
            ':oven rdfs:label "oven" ; :range :pro ; :source :mill ; :watts 900 . :range rdfs:domain :Thing .',
        )
        assert named_facts(graph) == {("oven", "range", "pro"), ("oven", "source", "mill")}
        assert "make no edges: watts" in notes.text

    def test_a_creator_is_a_fact_of_a_thing_but_not_of_a_term(self, write):
        body = ':b rdfs:label "Emma" ; dct:creator :p . :p rdfs:label "Jane" . :c a skos:Concept ; rdfs:label "novel" ; dct:creator :p .'
        assert named_facts(turtle(write, body)) == {("Emma", "creator", "Jane")}

    def test_transitive_relations_give_the_nearest_parents(self, write):
        graph = turtle(
            write,
            ":kayak skos:broaderTransitive :boat, :craft . :craft skos:narrowerTransitive :boat .",
        )
        assert named_facts(graph) == {("kayak", "broader", "boat"), ("boat", "broader", "craft")}

    def test_a_region_falls_back_on_its_language_then_on_other_regions(self, write):
        body = ':a rdfs:label "lift"@en_GB, "hoist"@en, "elevator"@en-US . :b rdfs:label "truck"@en-US .'
        graph = turtle(write, body, language="en-GB")
        assert (graph.column("label"), graph.column("aliases")) == (
            ["lift", "truck"],
            [["hoist"], []],
        )

    def test_a_graph_in_one_other_language_is_read_in_it(self, write):
        graph = turtle(write, ':a rdfs:label "Haus"@de .')
        assert [mention["text"] for mention in knowgraft.link("zwei Häuser", graph)] == ["Häuser"]
        assert "--language de" in graph.about.warnings[0]

    @pytest.mark.slow
    def test_several_other_languages_are_named(self, write):
        graph = turtle(write, ':a a skos:Concept ; rdfs:label "Haus"@de, "talo"@fi .')
        assert "de (1), fi (1)" in graph.about.warnings[0]


ONTOLOGY = """[Term]
id: X:1
name: rock
alt_id: X:10
xref: MESH:D9 "Rocks"
synonym: "stone" EXACT []
synonym: "matter" BROAD []

[Term]
id: X:2
name: flint
is_a: X:10

[Term]
id: X:3
is_obsolete: true
replaced_by: X:2
"""


def obo_graph():
    def value(pred, val):
        return {"basicPropertyValues": [{"pred": pred, "val": val}]}

    synonyms = [
        {"pred": "hasExactSynonym", "val": "stone"},
        {"pred": "hasBroadSynonym", "val": "matter"},
    ]
    rock = value("http://www.geneontology.org/formats/oboInOwl#hasAlternativeId", "X:10")
    nodes = [
        {
            "id": OBO + "X_1",
            "lbl": "rock",
            "meta": rock | {"synonyms": synonyms, "xrefs": [{"val": "MESH:D9"}]},
        },
        {"id": OBO + "X_2", "lbl": "flint", "type": "CLASS"},
        {"id": OBO + "X_3", "meta": {"deprecated": True} | value(OBO + "IAO_0100001", OBO + "X_2")},
        {"id": OBO + "BFO_0000050", "lbl": "part of", "type": "PROPERTY"},
    ]
    edges = [{"sub": OBO + "X_2", "pred": "is_a", "obj": OBO + "X_10"}]
    return json.dumps({"graphs": [{"nodes": nodes, "edges": edges}]})


@pytest.mark.parametrize(
    ("name", "content"), [("x.obo", ONTOLOGY), ("x.json", obo_graph())], ids=["obo", "json"]
)
def test_an_ontology_is_the_same_in_both_forms(write, name, content):
    graph = knowgraft.open_graph(path := write(name, content))
    assert (len(graph), facts(graph)) == (2, {("X:2", "is_a", "X:1")})
    shown = [knowgraft.graph_show(graph, id)[0]["id"] for id in ("X:10", "X:3", "MESH:D9")]
    assert shown == ["X:1", "X:2", "X:1"]
    assert entity(graph, "X:1").aliases == ["matter", "stone"]
    assert entity(knowgraft.open_graph(path, synonym_scopes="exact"), "X:1").aliases == ["stone"]


@pytest.mark.parametrize("members", ["s2 s1", "e2 e1"])
def test_a_synsets_first_member_names_it(write, members):
    entries = "".join(
        f'<LexicalEntry id="e{n}"><Lemma writtenForm="{form}"/><Sense id="s{n}" synset="y"/></LexicalEntry>'
        for n, form in ((1, "auto"), (2, "car"))
    )
    xml = f'<LexicalResource><Lexicon>{entries}<Synset id="y" members="{members}"/></Lexicon></LexicalResource>'
    assert knowgraft.open_graph(write("a.xml", xml)).column("label") == ["car"]


def test_wikidatas_shared_names_join_a_languages_own(write):
    item = {
        "type": "item",
        "id": "Q1",
        "labels": {"en": {"value": "Munich"}, "mul": {"value": "München"}},
    }
    item["aliases"] = {"en": [{"value": "Monaco"}], "mul": [{"value": "MUC"}]}
    assert knowgraft.open_graph(write("a.json", jsonl([item]))).column("aliases") == [
        ["MUC", "Monaco", "München"]
    ]


def test_a_umls_release_is_read_without_its_other_files_and_languages(write):
    name = "C1|{}|P|L1|PF|S1|Y|A1||||{}|PT|X|{}|0|N||\n"
    write(
        "umls/META/MRCONSO.RRF",
        name.format("ENG", "MSH", "Gout") + name.format("FRE", "MSHFRE", "Goutte"),
    )
    write(
        "umls/META/MRDEF.RRF",
        "C1|A2|T1||MSHFRE|Une arthrite.|N||\nC1|A1|T2||MSH|An arthritis.|N||\n",
    )
    write("umls/META/AMBIGSUI.RRF", "S1|C1|\n")
    folder = write("umls/META/mmsys.log", "Started\n").parents[1]
    assert knowgraft.open_graph(folder).column("definition") == ["An arthritis."]


class TestSnomed:
    FILES = (
        (
            "Terminology/sct2_Concept_{}_X.txt",
            "definitionStatusId",
            ["1 1 1 0", "2 1 1 0", "3 1 1 0", "3 2 0 0"],
        ),
        (
            "Terminology/sct2_Description_{}-en_X.txt",
            "conceptId languageCode typeId term",
            [
                "11 1 1 1 en 900000000000003001 Pain_(finding)",
                "12 1 1 2 en 900000000000003001 Toe_pain_(finding)",
                '13 1 1 2 en 900000000000013009 "Hot"_toe',
                "14 1 1 2 en 900000000000013009 Bad_toe",
                "14 2 0 2 en 900000000000013009 Bad_toe",
                "15 1 1 3 en 900000000000013009 Old_toe",
            ],
        ),
        (
            "Terminology/sct2_Relationship_{}_X.txt",
            "sourceId destinationId typeId",
            ["21 1 1 2 1 116680003", "22 1 0 1 2 116680003"],
        ),
        (
            "Refset/Content/der2_cRefset_Association{}_X.txt",
            "refsetId referencedComponentId targetComponentId",
            ["31 2 1 900000000000526001 3 2"],
        ),
    )

    @pytest.mark.parametrize("kinds", [["Full"], ["Full", "Snapshot"]])
    @pytest.mark.parametrize("zipped", [False, True])
    def test_only_what_is_active_now_is_read(self, write, tmp_path, kinds, zipped):
        for kind in kinds:
            for name, header, rows in self.FILES:
                rows = rows if kind == "Full" else {row.split()[0]: row for row in rows}.values()
                text = "\r\n".join([f"id effectiveTime active {header}", *rows])
                write(f"sct/{kind}/{name.format(kind)}", text.replace(" ", "\t").replace("_", " "))
        path = tmp_path / "sct"
        graph = knowgraft.open_graph(shutil.make_archive(path, "zip", path) if zipped else path)
        assert (len(graph), facts(graph)) == (2, {("2", "is_a", "1")})
        assert entity(graph, "2")[1:] == ("Toe pain", "", "finding", ['"Hot" toe'])
        assert knowgraft.graph_show(graph, "3")[0]["id"] == "2"


def test_esco(write):
    header = "conceptType,conceptUri,preferredLabel,altLabels,hiddenLabels,description\n"
    write(
        "esco/skills_en.csv",
        header + 'Skill,u:knead,knead dough,"work dough\nfold, then press",,By hand.\n',
    )
    write(
        "esco/occupations_en.csv",
        header + "Occupation,u:baker,baker,,bakster,\nOccupation,u:cook,cook,,,\n",
    )
    write(
        "esco/broaderRelationsOccPillar_en.csv",
        "conceptType,conceptUri,broaderType,broaderUri\nO,u:baker,O,u:cook\nO,u:cook,G,u:absent\n",
    )
    write(
        "esco/occupationSkillRelations_en.csv",
        "occupationUri,relationType,skillType,skillUri\nu:baker,essential,skill,u:knead\n",
    )
    graph = knowgraft.open_graph(
        write(
            "esco/skillsHierarchy_en.csv", "Level 0 URI,Level 0 preferred term\nu:s,skills\n"
        ).parent
    )
    assert named_facts(graph) == {
        ("baker", "is_a", "cook"),
        ("baker", "essential_skill", "knead dough"),
    }
    assert graph.column("aliases") == [["bakster"], [], ["fold, then press", "work dough"]]


def test_stix(write):
    def relationship(number, head, kind, tail):
        return {
            "type": "relationship",
            "id": f"r{number}",
            "source_ref": head,
            "relationship_type": kind,
            "target_ref": tail,
        }

    reference = {"source_name": "mitre-attack", "external_id": "T1.001"}
    objects = [
        {
            "type": "tool",
            "id": "t",
            "name": "Prybar",
            "x_mitre_aliases": ["Lever"],
            "description": "Opens.(Citation: A)",
        },
        {
            "type": "attack-pattern",
            "id": "a",
            "name": "Forcing",
            "kill_chain_phases": [{"phase_name": "entry"}],
        },
        {"type": "attack-pattern", "id": "b", "name": "Prying", "external_references": [reference]},
        {"type": "attack-pattern", "id": "c", "name": "Jimmying", "revoked": True},
        {"type": "x-mitre-tactic", "id": "e", "name": "Entry", "x_mitre_shortname": "entry"},
        {"type": "marking-definition", "id": "m"},
        relationship(1, "t", "uses", "b"),
        relationship(2, "b", "subtechnique-of", "a"),
        relationship(3, "c", "revoked-by", "b"),
    ]
    graph = knowgraft.open_graph(
        write("a.json", json.dumps({"type": "bundle", "objects": objects}))
    )
    assert facts(graph) == {("t", "uses", "b"), ("b", "is_a", "a"), ("a", "kill_chain_phase", "e")}
    assert (len(graph), entity(graph, "t")[2:]) == (4, ("Opens.", "tool", ["Lever"]))
    assert knowgraft.graph_show(graph, "Prying")[0]["other_ids"] == ["T1.001", "c"]


class TestNeo4j:
    def test_import_files_keep_their_id_spaces_apart(self, write):
        write(
            "db/people.csv",
            "id:ID(Person),name:string,aliases:string[],x:IGNORE,:LABEL\n1,Ada,A. L.;Countess,a,Person;Author\n",
        )
        write("db/works.csv", ":ID(Work),title\n1,Notes\n")
        graph = knowgraft.open_graph(
            write(
                "db/wrote.csv", ":START_ID(Person),year:int,:END_ID(Work),:TYPE\n1,1843,1,WROTE\n"
            ).parent
        )
        assert named_facts(graph) == {("Ada", "WROTE", "Notes")}
        assert entity(graph, "Person:1")[3:] == ("Person", ["A. L.", "Countess"])

    def test_an_export_has_nodes_and_edges_in_one_table(self, write):
        path = write(
            "a.csv",
            "_id,_labels,name,_start,_end,_type\n0,:Person,Ada,,,\n1,:Work,Notes,,,\n,,,0,1,WROTE\n",
        )
        graph = knowgraft.open_graph(path)
        assert (named_facts(graph), graph.column("type")) == (
            {("Ada", "WROTE", "Notes")},
            ["Person", "Work"],
        )


WRITERS = {
    "graphml": lambda graph: "\n".join(networkx.generate_graphml(graph)),
    "node-link": lambda graph: json.dumps(networkx.node_link_data(graph, edges="edges")),
    "links": lambda graph: json.dumps(networkx.node_link_data(graph, edges="links"), indent=1),
    "cytoscape": lambda graph: json.dumps(networkx.cytoscape_data(graph, name="label")),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_the_formats_that_networkx_writes(write, writer):
    made = networkx.DiGraph()
    made.add_nodes_from(
        [(7, {"label": "oboe", "x": 0.5}), (8, {"label": "reed"}), (9, {"label": "cane"})]
    )
    made.add_edges_from([(7, 8, {"relation": "has_part"}), (8, 9, {"weight": 2})])
    graph = knowgraft.open_graph(write("exported", WRITERS[writer](made)))
    assert named_facts(graph) == {("oboe", "has_part", "reed"), ("reed", "related_to", "cane")}


def test_d3s_links_may_refer_to_nodes_by_position(write):
    content = {"nodes": [{"name": "oboe"}, {"name": "reed"}], "links": [{"source": 0, "target": 1}]}
    assert named_facts(knowgraft.open_graph(write("a.json", json.dumps(content)))) == {
        ("oboe", "related_to", "reed")
    }


def test_spacys_patterns(write):
    tokens = [{"LOWER": {"IN": ["red", "white"]}}, {"lower": "table", "OP": "?"}, {"LEMMA": "wine"}]
    rows = [
        {"label": "DRINK", "pattern": tokens, "id": "wine"},
        {"label": "YEAR", "pattern": [{"SHAPE": "dddd"}]},
    ]
    graph = knowgraft.open_graph(write("a.jsonl", jsonl(rows)))
    assert entity(graph, "wine")[1:] == (
        "red table wine",
        "",
        "DRINK",
        ["red wine", "white table wine", "white wine"],
    )
    assert graph.about.left_out == {"irregular lines": 1}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            {"mug": ["beaker"], "pan": ["skillet"]},
            [("mug", "mug", ["beaker"]), ("pan", "pan", ["skillet"])],
        ),
        ({"K1": "mug", "K2": "pan"}, [("K1", "mug", []), ("K2", "pan", [])]),
        ({"id": ["K1", "K2"], "name": ["mug", "pan"]}, [("K1", "mug", []), ("K2", "pan", [])]),
        ({"name": "mug", "synonyms": ["beaker", "cup"]}, [("mug", "mug", ["beaker", "cup"])]),
        (["mug", "pan"], [("mug", "mug", []), ("pan", "pan", [])]),
    ],
)
def test_plain_json(write, content, expected):
    graph = knowgraft.open_graph(write("a.json", json.dumps(content)))
    assert list(zip(*map(graph.column, ("id", "label", "aliases")), strict=True)) == expected


@pytest.mark.parametrize(
    ("name", "save"),
    [
        (
            "rf2.txt",
            lambda text: "".join(
                '"' + line.replace("\t", '","') + '"\n' for line in text.splitlines()
            ),
        ),
        ("conceptnet.csv", lambda text: text.replace("\t", " \t").replace("\n", "\t\n")),
        ("nell.txt", lambda text: text.replace("\n", " \r\n")),
        ("wikidata.json", lambda text: json.dumps(json.loads(text), indent=2)),
        ("wikidata.json", lambda text: json.dumps({"entities": {"Q1": json.loads(text)}})),
    ],
)
def test_a_dump_that_was_saved_again_is_the_same_graph(write, name, save):
    clean, saved = (
        knowgraft.open_graph(write(name, text)) for text in (GRAPHS[name], save(GRAPHS[name]))
    )
    assert saved.about.fingerprint == clean.about.fingerprint
