"""Ontology formats, against their specifications: what links, what is an edge, what is retired."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft.graph.formats.rdf_vocabulary import entity_id
from knowgraft.graph.ids import resolve

from helpers import facts

OBO = "http://purl.obolibrary.org/obo/"
PREFIXES = f"""@prefix : <e:/> . @prefix obo: <{OBO}> . @prefix dct: <http://purl.org/dc/terms/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix oio: <http://www.geneontology.org/formats/oboInOwl#> .
"""


@pytest.fixture
def read(write):
    return lambda name, content: knowgraft.open_graph(write(name, content))


def linked(graph, text):
    return [mention.text for mention in knowgraft.Linker(graph)(text)]


def history(graph):
    """Return each retired id's certain successors and its suggested ones."""
    rows = graph.retired.to_pylist()
    return {r["id"]: (graph.column("id", resolve(graph, r["id"])), r["consider"]) for r in rows}


def test_only_the_live_concepts_of_a_thesaurus_link(read):
    graph = read(
        "a.ttl",
        PREFIXES
        + """:oak a skos:Concept ; skos:prefLabel "oak" ; skos:notation "T10.2", "583" ;
          skos:definition [ rdf:value "A tree."@en, "Ein Baum."@de ] ; dct:subject <http://x.org/Botany> .
        :woods a skos:Collection ; skos:prefLabel "woods" ; skos:altLabel "timber" ; skos:member :oak .
        :elm a skos:Concept ; skos:prefLabel "elm" ; :status <http://x.org/states/DEPRECATED> .
        :ash a skos:Concept ; skos:prefLabel "ash" ; :status "obsolete" .
        :holm a skos:Concept ; skos:prefLabel "holm" ; dct:isReplacedBy :oak .
        :ann rdfs:label "Ann Lee" ; :status "retired" .""",
    )
    text = "oak, T10.2, 583, botany, woods, timber, elm, deprecated, ash, holm, Ann Lee"
    assert linked(graph, text) == ["oak", "T10.2", "Ann Lee"]
    assert graph["583"][:3] == ("e:/oak", "oak", "A tree.")
    assert history(graph) == {"e:/ash": ([], []), "e:/elm": ([], []), "e:/holm": (["e:/oak"], [])}


def test_an_ontologys_own_properties_give_names_wherever_they_are_declared(read):
    graph = read(
        "a.ttl",
        PREFIXES
        + """:C1 a owl:Class ; rdfs:label "stye" ; :P1 "hordeolum" ; :P2 "A swelling." ; :lay "eye bump" ;
          :wide "eye trouble" ; :P3 "checked" ; obo:IAO_0000119 <http://x.org/Paper> .
        :C2 a owl:Class ; rdfs:label "wen" ; rdfs:subClassOf oio:ObsoleteClass .
        :C3 a owl:Class ; rdfs:label "pearl" ; :P4 "Retired_Concept" .
        :P1 a owl:AnnotationProperty ; rdfs:label "FULL_SYN" .
        :P2 a owl:AnnotationProperty ; rdfs:label "DEFINITION" .
        :P3 a owl:AnnotationProperty ; rdfs:subPropertyOf :P3 .
        :P4 a owl:AnnotationProperty ; rdfs:label "Concept_Status" .
        :lay rdfs:subPropertyOf :other . :other rdfs:subPropertyOf skos:altLabel .
        :wide rdfs:subPropertyOf oio:hasBroadSynonym .""",
    )
    assert list(graph) == ["e:/C1"]
    assert graph["e:/C1"][2::2] == ("A swelling.", ["eye bump", "eye trouble", "hordeolum"])
    assert graph.synonym_scope("e:/C1", "eye trouble") == "broad"


def test_class_expressions_give_only_the_edges_that_they_entail(read):
    graph = read(
        "a.ttl",
        PREFIXES
        + """:Boat owl:equivalentClass [ owl:unionOf ( :Punt :Yawl ) ] .
        :Raft rdfs:subClassOf [ owl:unionOf ( :Punt :Toy ) ] .
        :Yawl rdfs:subClassOf [ owl:onProperty :has ; owl:qualifiedCardinality 2 ; owl:onClass :Mast ] .
        :Punt rdfs:subClassOf [ owl:onProperty :has ; owl:qualifiedCardinality 0 ; owl:onClass :Mast ] .""",
    )
    assert facts(graph) == {
        ("e:/Punt", "is_a", "e:/Boat"),
        ("e:/Yawl", "is_a", "e:/Boat"),
        ("e:/Yawl", "has", "e:/Mast"),
    }


@pytest.mark.parametrize(
    ("qualifiers", "is_edge"),
    [
        ('cardinality="0"', False),
        ("maxCardinality=0", False),
        ('minCardinality="0", maxCardinality="2"', False),
        ('maxCardinality="1"', False),
        ('all_only="true"', False),
        ('source="a!b", gci_relation="part_of", gci_filler="T:1"', False),
        ('cardinality="2"', True),
        ('minCardinality="1", maxCardinality="2"', True),
        ('all_only="true", all_some="true"', True),
        ('comment="not cardinality=0"', True),
    ],
)
def test_an_obo_relationship_is_an_edge_only_if_it_always_holds(read, qualifiers, is_edge):
    content = f"[Term]\nid: X:1\nname: punt\nrelationship: has X:2 {{{qualifiers}}} ! mast\n"
    assert bool(facts(read("a.obo", content))) == is_edge


def three_forms(terms):
    """Write terms, each with a genus, a part and a successor or a suggestion, in three formats."""
    obo, turtle, nodes, axioms = [], [PREFIXES], [], []
    for number, (genus, part, fate, other) in enumerate(terms):
        id, iri = f"A_B:{number}", f"{OBO}A_B_"
        obo.append(f"[Term]\nid: {id}\nname: n{number}")
        turtle.append(f'<{iri}{number}> a owl:Class ; rdfs:label "n{number}"')
        nodes.append({"id": f"{iri}{number}", "lbl": f"n{number}", "type": "CLASS"})
        if fate and number:
            predicate = {"replaced_by": f"{OBO}IAO_0100001", "consider": "oio:x#consider"}[fate]
            obo.append(f"is_obsolete: true\n{fate}: A_B:{other}")
            turtle.append(f'; owl:deprecated true ; <{predicate}> "A_B:{other}" .')
            values = [{"pred": predicate, "val": f"{iri}{other}"}]
            nodes[-1]["meta"] = {"deprecated": True, "basicPropertyValues": values}
            continue
        obo.append(f"intersection_of: A_B:{genus}\nintersection_of: has A_B:{part}")
        restriction = f"[ owl:onProperty <e:/has> ; owl:someValuesFrom <{iri}{part}> ]"
        turtle.append(
            f"; owl:equivalentClass [ owl:intersectionOf (<{iri}{genus}> {restriction})] ."
        )
        axioms.append(
            {
                "definedClassId": f"{iri}{number}",
                "genusIds": [f"{iri}{genus}"],
                "restrictions": [{"propertyId": "e:/has", "fillerId": f"{iri}{part}"}, None],
            }
        )
    graph = {"nodes": [*nodes, {"id": f"{OBO}a#slim"}], "logicalDefinitionAxioms": axioms}
    return {
        "obo": "\n".join(obo),
        "ttl": "\n".join(turtle),
        "json": json.dumps({"graphs": [graph]}),
    }


_NUMBER = st.integers(0, 4)
_TERM = st.tuples(_NUMBER, _NUMBER, st.sampled_from(["", "replaced_by", "consider"]), _NUMBER)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(_TERM, min_size=5, max_size=5))
def test_an_ontology_and_its_history_are_the_same_in_every_format(tmp_path_factory, terms):
    found = []
    for suffix, content in three_forms(terms).items():
        (path := tmp_path_factory.mktemp("forms") / f"a.{suffix}").write_text(content)
        graph = knowgraft.open_graph(path, language="en")
        found.append((list(graph), facts(graph), graph.retired and history(graph)))
    assert found[0] == found[1] == found[2]
    assert found[0][0] == [f"A_B:{n}" for n, term in enumerate(terms) if not (n and term[2])]


@pytest.mark.parametrize(
    ("name", "id"),
    [("APOLLO_SV_001", "APOLLO_SV:001"), ("NCIT_C12", "NCIT:C12"), ("GO_a_b", "GO:a_b")],
)
def test_an_obo_iri_gets_its_obo_id(name, id):
    assert entity_id(OBO + name) == id


class TestImports:
    TERM = f"{PREFIXES}obo:X_1 a owl:Class ; rdfs:label 'punt' ; rdfs:subClassOf obo:B_1 .\n"

    @pytest.mark.parametrize(
        ("address", "place"),
        [
            ("base.obo", "o/base.obo"),
            ("../lib/my%20base.obo", "lib/my base.obo"),
            ("http://example.invalid/base.owl", "o/base.obo"),
            ("http://example.invalid/listed", "o/imports/b.obo"),
        ],
    )
    @pytest.mark.parametrize("main", ["main.obo", "main.ttl"])
    def test_a_local_import_loads_and_its_edits_count(self, write, main, address, place):
        entry = '<uri name="http://example.invalid/listed" uri="imports/b.obo"/>'
        write("o/catalog-v001.xml", f'<catalog xmlns="urn:c"><group>{entry}</group></catalog>')
        obo = f"import: {address}\n[Term]\nid: X:1\nname: punt\nis_a: B:1\n"
        turtle = f"{self.TERM}<e:o> a owl:Ontology ; owl:imports <{address}> ."
        path = write(f"o/{main}", obo if main.endswith("obo") else turtle)
        for name in ("boat", "vessel"):
            write(place, f"[Term]\nid: B:1\nname: {name}\n")
            graph = knowgraft.open_graph(path)
            assert (graph.column("label"), graph.about.warnings) == ([name, "punt"], [])

    def test_files_may_import_each_other_inside_a_zip(self, tmp_path):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr("base.obo", "import: main.obo\n[Term]\nid: B:1\nname: boat\n")
            archive.writestr("main.obo", "import: base.obo\n[Term]\nid: X:1\nname: punt\n")
        graph = knowgraft.open_graph(tmp_path / "a.zip")
        assert (graph.column("label"), graph.about.warnings) == (["boat", "punt"], [])

    def test_another_import_is_named_and_never_fetched(self, write, monkeypatch):
        monkeypatch.delattr("socket.socket")
        write("notes.txt", "anchor\nrope\n")
        imports = "<e:o> owl:imports <http://example.invalid/b.owl>, <notes.txt> ; a owl:Ontology ."
        graph = knowgraft.open_graph(write("main.ttl", self.TERM + imports))
        assert "http://example.invalid/b.owl, notes.txt" in graph.about.warnings[0]
        assert graph.ancestors("X:1") == ["B:1"]
        assert linked(graph, "a punt, B:1 and rope") == ["punt"]


def test_umls_has_its_hierarchies_and_its_history(write, tmp_path):
    names = (f"C{n}|ENG|P|L|PF|S|Y|A||||MSH|PT|D|name {n}|0|N||\n" for n in (1, 2))
    write("u/MRCONSO.RRF", "".join(names))
    write("u/MRREL.RRF", "C2|A|AUI|CHD|C1|A|AUI|part_of|R||MSH|MSH|||N||\n")
    write("u/MRCUI.RRF", "C7|V|SY|||C1|Y|\nC8|V|RB|||C2|Y|\nC9|V|DEL|||||\n")
    graph = knowgraft.open_graph(tmp_path / "u")
    assert graph.ancestors("C1") == ["C2"]
    assert ("C1", "part_of", "C2") in facts(graph)
    assert history(graph) == {"C7": (["C1"], []), "C8": ([], ["C2"]), "C9": ([], [])}


def test_rxnorm_has_its_own_names_and_its_history(write, tmp_path):
    rows = [(1, "MMSL|BN", "Brandix"), (1, "RXNORM|SY", "dru"), (1, "RXNORM|IN", "drugol")]
    rows.append((2, "RXNORM|IN", "other"))
    write("r/RXNCONSO.RRF", "".join(f"{n}|ENG||||||1||||{s}|1|{t}||N||\n" for n, s, t in rows))
    write("r/RXNCUI.RRF", "8|A|B|2|1|\n8|A|B|2|2|\n9|A|B|1|9|\n2|A|B|1|2|\n")
    graph = knowgraft.open_graph(tmp_path / "r")
    assert graph["1"].label == "drugol"
    assert history(graph) == {"8": (["1", "2"], []), "9": ([], [])}


def test_rxnorms_zip_is_read_whole_and_not_as_its_prescribable_subset(tmp_path):
    row = "{}|ENG||||||1||||RXNORM|IN|1|{}||N||\n".format
    with zipfile.ZipFile(tmp_path / "RxNorm_full.zip", "w") as archive:
        archive.writestr("prescribe/rrf/RXNCONSO.RRF", row(1, "drugol"))
        archive.writestr("rrf/RXNCONSO.RRF", row(1, "drugol") + row(2, "oldamine"))
    graph = knowgraft.open_graph(tmp_path / "RxNorm_full.zip")
    assert graph.column("label") == ["drugol", "oldamine"]


def test_the_flat_file_of_the_nci_thesaurus_gives_names_parents_and_types(read):
    base = "http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#"
    rows = {
        "C3": 'C1|C9\tShin Ache|"Hot" Shin\tAn ache.\tSore Shin\t\tFinding|Sign\tA subset',
        "C1": "\tAche",
        "C4": "C1\tOld Ache\t\t\tHeader_Concept|Retired_Concept\tFinding\t",
    }
    text = "".join(f"{code}\t<{base}{code}>\t{cells}\r\n" for code, cells in rows.items())
    graph = read("Thesaurus.txt", text)
    shin_ache = ("C3", "Shin Ache", "An ache.", "Finding", ['"Hot" Shin', "Sore Shin"])
    assert graph[f"{base}C3"][:] == shin_ache
    assert facts(graph) == {("C3", "is_a", "C1"), ("C3", "is_a", "C9")}
    assert linked(graph, "a sore shin, an old ache and C9") == ["sore shin", "ache"]
    assert history(graph) == {"C4": ([], [])}


@pytest.fixture
def table(write):
    """Return a function that writes one file of a SNOMED CT release into the folder s."""

    def table(name, header, rows):
        lines = [f"id effectiveTime active {header}".split()]
        write(f"s/{name}_INT.txt", "".join("\t".join(map(str, r)) + "\n" for r in lines + rows))

    return table


def test_snomed_links_no_metadata_and_keeps_the_case_of_symbols(table, tmp_path):
    full, synonym, sensitive = "900000000000003001", "900000000000013009", "900000000000017005"
    terms = [
        (1, full, "Millimolar (qualifier value)"),
        (1, synonym, "mM"),
        (1, synonym, "Hill unit"),
    ]
    terms += [(2, full, "Primitive (core metadata concept)"), (2, synonym, "Not defined")]
    terms += [(1, synonym, "MPL - millimole per litre"), (1, synonym, "LAB - dilute")]
    table(
        "sct2_Concept_Snapshot", "definitionStatusId", [[n, 1, int(n < 3), 0] for n in range(1, 5)]
    )
    table(
        "sct2_Description_Snapshot",
        "conceptId languageCode typeId term caseSignificanceId",
        [[n, 1, 1, id, "en", kind, term, sensitive] for n, (id, kind, term) in enumerate(terms)],
    )
    table(
        "der2_cRefset_AssociationSnapshot",
        "refsetId referencedComponentId targetComponentId",
        [["a", 1, 1, "900000000000526001", 3, 1], ["b", 1, 1, "900000000000523009", 4, 1]],
    )
    graph = knowgraft.open_graph(tmp_path / "s")
    text = "5 mm, 5 mM, 5 MM, a hill unit, MPL, primitive, not defined, LAB or dilute"
    assert linked(graph, text) == ["mM", "hill unit", "MPL"]
    assert graph.find("mM") == [0]
    assert history(graph) == {"3": (["1"], []), "4": ([], ["1"])}


def test_a_translation_of_snomed_links_no_metadata(table, tmp_path):
    modules = {1: "900000000000207008", 2: "900000000000012004", 3: "99"}
    concepts = [[id, 1, 1, module, 0] for id, module in modules.items()]
    table("sct2_Concept_Snapshot", "moduleId definitionStatusId", concepts)
    terms = [(1, "es", "calambre (hallazgo)"), (2, "es", "primitivo (metadato del núcleo)")]
    terms += [(3, "es", "lado (atributo)"), (3, "en", "Side (attribute)")]
    table(
        "sct2_Description_Snapshot",
        "conceptId languageCode term typeId",
        [[n, 1, 1, *term, "900000000000003001"] for n, term in enumerate(terms)],
    )
    graph = knowgraft.open_graph(tmp_path / "s", language="es")
    assert linked(graph, "un calambre primitivo en un lado") == ["calambre"]


def test_stix_keeps_to_live_objects_and_to_their_domain(read):
    def item(id, type="attack-pattern", numbers=(), **fields):
        references = [{"source_name": "mitre-attack", "external_id": n} for n in numbers]
        return {"id": id, "type": type, "name": id, "external_references": references, **fields}

    def phases(*chains):
        return [{"kill_chain_name": chain, "phase_name": "entry"} for chain in chains]

    def relationship(head, kind, tail):
        ends = {"source_ref": head, "relationship_type": kind, "target_ref": tail}
        return {"id": kind, "type": "relationship", **ends}

    tactic = {"type": "x-mitre-tactic", "x_mitre_shortname": "entry"}
    objects = [
        item("author", "identity"),
        item("victim", "identity"),
        item("white", "marking-definition"),
        item("big", **tactic, x_mitre_domains=["enterprise-attack"]),
        item("small", **tactic, x_mitre_domains=["mobile-attack"]),
        item("pry", numbers=["T2", "CAPEC-9"], kill_chain_phases=phases("mitre-attack", "own")),
        item("tap", kill_chain_phases=phases("mitre-mobile-attack")),
        item("fix", "course-of-action", ["T2"]),
        item("old", numbers=["T1"], modified="2020-01-01T00:00:00.5Z", revoked=True),
        item("old", numbers=["T1"], modified="2020-01-01T00:00:00Z"),
        item("gone", x_capec_status="Deprecated"),
        relationship("old", "revoked-by", "pry"),
        relationship("pry", "targets", "victim"),
    ]
    graph = read("a.json", json.dumps({"type": "bundle", "objects": objects}))
    assert list(graph) == ["big", "fix", "phase:entry", "pry", "small", "tap", "victim"]
    assert {(head, tail) for head, kind, tail in facts(graph) if kind == "kill_chain_phase"} == {
        ("pry", "big"),
        ("pry", "phase:entry"),
        ("tap", "small"),
    }
    assert (graph["T2"].id, "CAPEC-9" in graph) == ("pry", False)
    assert history(graph) == {"T1": (["pry"], []), "old": (["pry"], []), "gone": ([], [])}


def test_a_stix_object_does_not_take_the_number_of_what_it_cites(read):
    cve = {"source_name": "cve", "external_id": "CVE-2099-0001"}
    cwe = {"source_name": "cwe", "external_id": "CWE-9"}
    objects = [
        {"id": "m", "type": "malware", "name": "Gnaw", "external_references": [cve]},
        {"id": "v", "type": "vulnerability", "name": "Gap", "external_references": [cwe, cve]},
    ]
    graph = read("a.json", json.dumps({"type": "bundle", "objects": objects}))
    assert (graph["CVE-2099-0001"].id, "CWE-9" in graph) == ("v", False)


def test_a_stix_sector_links_without_a_relationship(read):
    objects = [
        {"id": "a", "type": "identity", "name": "Acme", "identity_class": "organization"},
        {"id": "s", "type": "identity", "name": "Shipping", "identity_class": "class"},
    ]
    graph = read("a.json", json.dumps({"type": "bundle", "objects": objects}))
    assert linked(graph, "Acme reports attacks on shipping.") == ["shipping"]
