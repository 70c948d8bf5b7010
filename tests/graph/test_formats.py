"""Each graph format, detected without a flag, on small files written for these tests."""

import json

import pytest

import knowgraft
from knowgraft import KnowgraftError

from helpers import entity, facts, jsonl, public_data

PETS = {("cat", "is_a", "pet"), ("dog", "is_a", "pet"), ("dog", "chases", "cat")}


@pytest.fixture
def read(write):
    return lambda name, content, **options: knowgraft.open_graph(write(name, content), **options)


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.tsv", "", "{0}\t{1}\t{2}\n"),
        ("a.tsv", "", "{0}\t{1}\t{2}\tchecked\n"),
        ("a.tsv", "", "{0}\t{1}\t{2}\t\n"),
        ("a.txt", "", "{0} {1} {2}\n"),
        ("a.csv", "Subject;Predicate;Object\n", "{0};{1};{2}\n"),
        ("a.csv", "source,target,type,weight\n", "{0},{2},{1},0.5\n"),
        ("a.jsonl", "", '{{"tail": "{2}", "head": "{0}", "relation": "{1}"}}\n'),
        ("a.jsonl", "", '["{0}", "{1}", "{2}"]\n'),
    ],
)
def test_triple_tables(read, name, header, row):
    assert facts(read(name, header + "".join(row.format(*fact) for fact in sorted(PETS)))) == PETS


def test_column_options_settle_an_unknown_header(read):
    content = "who,whom,how,when\ndog,cat,chases,daily\n"
    with pytest.raises(KnowgraftError, match="--head-column"):
        read("a.csv", content)
    graph = read("a.csv", content, head_column="who", relation_column="how", tail_column="whom")
    assert facts(graph) == {("dog", "chases", "cat")}


def test_ids_that_look_the_same_are_one_entity(read):
    graph = read("a.csv", "```\nhead,relation,tail\nle café,r,x\nle\u00a0cafe\u0301,r,y\n```\n")
    assert facts(graph) == {("le café", "r", "x"), ("le café", "r", "y")}


def test_an_empty_cell_in_a_triple_is_refused(read):
    with pytest.raises(KnowgraftError, match="line 2: expected a head, a relation and a tail"):
        read("a.tsv", "a\tr\tb\nc\t\td\ne\tr\tf\n")


def test_side_files_beside_the_triples_give_names(read, write):
    write(
        "entity2text.txt", "007\tagent, a person who acts for another\n008\tspy, a secret agent\n"
    )
    write("relations.json", '{"P1": {"label": "works as"}}')
    graph = read("train.txt", "007\tP1\t008\n")
    assert entity(graph, "007")[1:3] == ("agent", "a person who acts for another")
    assert graph.facts(0) == [("agent", "works as", "spy")]


def test_a_term_table_with_its_header_in_a_comment(read):
    graph = read(
        "terms.tsv",
        "# Fields:\n# PlantName\tPlantID\tDefinition\tParentIDs\tSynonyms\tObsolete\n#\n"
        "Tree\tP:1\tA tall plant\t\t\t\nOak\tP:2\t\tP:1\tQuercus|Oak tree\t\nEnt\tP:3\t\tP:1\t\tyes\n",
    )
    assert facts(graph) == {("P:2", "is_a", "P:1")}
    assert entity(graph, "P:2").aliases == ["Oak tree", "Quercus"]
    assert entity(graph, "P:1").definition == "A tall plant"
    assert graph.about.left_out["obsolete terms"] == 1


def test_a_catalogues_attributes_become_edges(read, notes):
    graph = read(
        "shop.csv",
        "SKU;Product name;Category;Price;Replaces\n01;Halden 40;Audio;9,50;\n02;Halden 50;audio;12,00;Halden 40\n",
    )
    assert facts(graph) == {
        ("01", "category", "category:audio"),
        ("02", "category", "category:audio"),
        ("02", "replaces", "01"),
    }
    assert knowgraft.graph_info(graph)["entities"] == 2
    assert "no edges come from Price" in notes.text


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Product,Category", "{name},{kind}"),
        ("Drug,Class,Indication", "{name},{kind},pain"),
        ("brand,name,category", "Acme,{name},{kind}"),
        ("product_name,category_id,category_name", "{name},c{kind},{kind}"),
        ("sku,brand_name,product_name,category", "S{n},Acme,{name},{kind}"),
        ("sku,model,category", "S{n},{name},{kind}"),
        ("name,start,end,kind", "{name},19{n},20{n},{kind}"),
    ],
)
def test_a_catalogues_names_are_found_under_any_usual_header(read, header, row):
    rows = [row.format(n=n, name=f"Halden {n}", kind=["lamp", "kettle"][n % 2]) for n in range(30)]
    graph = read("shop.csv", "\n".join([header, *rows]))
    assert knowgraft.graph_info(graph)["entities"] == 30
    (entity,) = knowgraft.graph_show(graph, "halden 7")
    assert "kettle" in [tail for _, _, tail in entity["facts"]]
    assert knowgraft.graph_show(graph, "Kettle")[0]["label"] == "kettle"


def test_lists_and_parents_as_people_and_pandas_write_them(read):
    graph = read(
        "a.csv", 'id,name,synonyms,parent_id\n1,root,,NULL\n2,drug,"pill, tablet",1.0\n3,x,,"1,2"\n'
    )
    assert facts(graph) == {("2", "is_a", "1"), ("3", "is_a", "1"), ("3", "is_a", "2")}
    assert entity(graph, "2").aliases == ["pill", "tablet"]


OBO = r"""format-version: 1.2
default-namespace: signs

[Term]
id: X:1
name: sign \{of\} illness ! a comment
def: "Something \"seen\", or not!" [ref:1]

[Term]
id: X:2
name: 5" rash {source="x"}
synonym: "so-called "nettle" rash" EXACT [] ! a comment
synonym: "never closed EXACT []
this line is irregular
is_a: X:1 {source="x"} ! sign
relationship: part_of Y:3 ! skin

[Term]
id: X:4
name: old sign
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""


def test_obo_keeps_whole_names_and_reports_irregular_lines(read, notes):
    graph = read("signs.obo", OBO)
    assert entity(graph, "X:1")[1:4] == ("sign {of} illness", 'Something "seen", or not!', "signs")
    assert entity(graph, "X:2")[1::3] == ('5" rash', ['so-called "nettle" rash'])
    assert facts(graph) == {("X:2", "is_a", "X:1"), ("X:2", "part_of", "Y:3")}
    assert graph.about.left_out == {"irregular lines": 2, "obsolete terms": 1}
    assert "line 13" in notes.text
    assert "line 14" in notes.text


TURTLE = """@prefix : <http://example.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
: a owl:Ontology ; rdfs:label "An ontology" ; :madeBy :Somebody .
:affects a owl:ObjectProperty ; rdfs:label "strikes" ; rdfs:range :Lung .
:Flu a owl:Class ; rdfs:label "flu"@en , "Grippe"@de ; skos:prefLabel "influenza"@en-GB ;
  skos:altLabel "grip" ; skos:definition "A viral illness" ; rdfs:comment "To be checked" ;
  rdfs:subClassOf :Illness , [ a owl:Restriction ; owl:onProperty :affects ; owl:someValuesFrom :Lung ] ,
    [ a owl:Restriction ; owl:onProperty :affects ; owl:allValuesFrom :Body ] .
:Cold owl:equivalentClass [ owl:intersectionOf ( :Illness [ owl:onProperty :affects ; owl:someValuesFrom :Nose ] ) ] .
:Ague a owl:Class ; owl:deprecated true ; rdfs:subClassOf :Illness .
"""


@pytest.mark.parametrize("syntax", ["TURTLE", "N_TRIPLES", "RDF_XML", "JSON_LD"])
def test_rdf_means_the_same_in_every_syntax(read, syntax):
    import pyoxigraph as ox

    content = ox.serialize(
        ox.parse(TURTLE, ox.RdfFormat.TURTLE), format=getattr(ox.RdfFormat, syntax)
    )
    graph = read("ontology.dat", content)
    short = {tuple(part.rpartition("/")[2] for part in fact) for fact in facts(graph)}
    assert short == {
        ("Flu", "is_a", "Illness"),
        ("Flu", "affects", "Lung"),
        ("Cold", "is_a", "Illness"),
        ("Cold", "affects", "Nose"),
    }
    flu = entity(graph, "http://example.org/Flu")
    assert (flu.label, flu.aliases, flu.definition) == (
        "influenza",
        ["flu", "grip"],
        "A viral illness",
    )
    assert len(graph) == 5
    assert graph.relation_label("affects") == "strikes"
    assert entity(read("ontology.dat", content, language="de"), flu.id).label == "Grippe"


def test_rdf_xml_expands_internal_entities(read):
    graph = read(
        "a.owl",
        '<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY ex "http://example.org/">]>'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns:owl="http://www.w3.org/2002/07/owl#"><owl:Class rdf:about="&ex;Flu"/></rdf:RDF>',
    )
    assert graph.column("id") == ["http://example.org/Flu"]


def test_only_the_irregular_statement_is_skipped(read, notes):
    lines = [
        "<x:a> <x:r> <x:b> .",
        "<x:a b> <x:r> <x:c> .",
        '<x:a> <x:label> "A"@not_a_tag .',
        "<x:d> <x:r> <x:b> .",
    ]
    graph = read("dump.nt", "\n".join(lines))
    assert {("x:a", "x:r", "x:b"), ("x:d", "x:r", "x:b"), ("x:a b", "x:r", "x:c")} == facts(graph)
    assert "line 3" in notes.text


def test_a_wikidata_dump_that_is_cut_short(read):
    def claim(target, rank="normal"):
        return {
            "rank": rank,
            "mainsnak": {"datavalue": {"value": {"entity-type": "item", "id": target}}},
        }

    item = {"type": "item", "id": "Q1", "labels": {"en": {"value": "Tove"}, "de": {"value": "Tov"}}}
    item |= {"aliases": {"en": [{"value": "slithy tove"}]}, "descriptions": []}
    item |= {"claims": {"P31": [claim("Q2"), claim("Q3", "deprecated"), {"mainsnak": {}}]}}
    graph = read("dump.json", f"[\n{json.dumps(item)},\n")
    assert facts(graph) == {("Q1", "P31", "Q2")}
    assert entity(graph, "Q1") == ("Q1", "Tove", "", "Q2", ["slithy tove"])


def test_an_rrf_row_says_how_the_second_concept_relates_to_the_first(write, tmp_path):
    def name(concept, text, source="RXNORM", language="ENG", suppress="N"):
        return f"{concept}|{language}||||||1|||| {source}|IN|1|{text}||{suppress}||\n".replace(
            "| ", "|"
        )

    names = [
        name(6809, "metformin"),
        name(6809, "metformine", language="FRE"),
        name(151827, "Brandix", "OTHER"),
        name(7, "withdrawn", suppress="O"),
    ]
    write("rrf/MRCONSO.RRF", "".join(names))
    write("rrf/MRREL.RRF", "6809||CUI|RN|151827||CUI|tradename_of|1||RXNORM||||N||\n")
    write("rrf/MRSTY.RRF", "6809|T121|A1|Drug|1||\n")
    graph = knowgraft.open_graph(tmp_path / "rrf")
    assert facts(graph) == {("151827", "tradename_of", "6809")}
    assert graph.column("label") == ["Brandix", "metformin"]
    for chosen in ({"vocabularies": ["rxnorm"]}, {"types": ["T121"]}):
        assert knowgraft.open_graph(tmp_path / "rrf", **chosen).column("id") == ["6809"]


def test_wn_lmf_in_another_language(read):
    graph = read(
        "wn.xml",
        '<?xml version="1.0"?><!DOCTYPE LexicalResource SYSTEM "WN-LMF-1.1.dtd"><LexicalResource>'
        '<Lexicon id="w" language="de" license="CC0">'
        '<LexicalEntry id="e1"><Lemma writtenForm="Hund" partOfSpeech="n"/>'
        '<Sense id="s1" synset="n1"><SenseRelation relType="antonym" target="s2"/></Sense></LexicalEntry>'
        '<LexicalEntry id="e2"><Lemma writtenForm="Katze" partOfSpeech="n"/><Sense id="s2" synset="n2"/></LexicalEntry>'
        '<Synset id="n1" partOfSpeech="n"><Definition>bellt</Definition></Synset>'
        '<Synset id="n2" partOfSpeech="n"><SynsetRelation relType="also" target="n1"/></Synset>'
        "</Lexicon></LexicalResource>",
    )
    assert facts(graph) == {("n1", "antonym", "n2"), ("n2", "also", "n1")}
    assert entity(graph, "n1")[1:4] == ("Hund", "bellt", "n")
    assert [m["text"] for m in knowgraft.link("Die Hunde und die Katzen", graph)] == [
        "Hunde",
        "Katzen",
    ]


def test_conceptnet_filters_by_language_and_weight(read):
    edges = [
        ("en/ice_cream/n", "en/food", 2),
        ("en/ice", "en/food", 0.2),
        ("fr/glace", "fr/mets", 2),
    ]
    content = "".join(
        f'/a/[/r/IsA/]\t/r/IsA\t/c/{h}\t/c/{t}\t{{"weight": {w}}}\n' for h, t, w in edges
    )
    graph = read("assertions.csv", content, min_weight=1)
    assert graph.facts(graph.index("/c/en/ice_cream")) == [("ice cream", "is a", "food")]
    assert graph.about.triples == 1
    assert facts(read("assertions.csv", content, language="fr")) == {
        ("/c/fr/glace", "IsA", "/c/fr/mets")
    }


def test_nell_beliefs_give_confident_categories(read):
    def belief(category, confidence):
        fields = [
            "concept:city:oslo",
            "generalizations",
            f"concept:{category}",
            "1",
            confidence,
            "src",
        ]
        return "\t".join([*fields, '"Oslo" "Christiania"', "", "Oslo", "", "", "", ""]) + "\n"

    graph = read("beliefs.csv", belief("city", "0.95") + belief("bird", "0.6"))
    assert facts(graph) == {("concept:city:oslo", "generalizations", "concept:city")}
    assert knowgraft.link("In Christiania", graph)[0]["candidates"][0]["id"] == "concept:city"


def test_sources_of_different_formats_merge(write, tmp_path):
    sources = [write("signs.obo", OBO), write("more.jsonl", jsonl([{"id": "Y:3", "name": "skin"}]))]
    graph = knowgraft.build_graph(sources, tmp_path / "graph")
    assert ('5" rash', "part of", "skin") in graph.facts(graph.index("X:2"))


@pytest.mark.parametrize(
    ("name", "entities", "triples"),
    [
        ("ontologies/hp.obo.gz", 19_034, 23_392),
        ("medic/CTD_diseases.2017-06-06.tsv.gz", 11_865, 49_054),
        ("ontologies/physh_skos_compat.ttl.gz", 3_916, None),
        ("ontologies/symp.obo", 895, 898),
        ("ontologies/symp.owl", 895, 898),
        ("ontologies/pizza.owl", 104, 260),
        ("codex_s", 2_034, 36_543),
        ("wn18", 40_943, 151_442),
        ("nell995", 75_492, 154_213 + 70_175),
        ("rrf", 10, 18),
    ],
)
@pytest.mark.slow
def test_public_graphs_have_their_known_sizes(name, entities, triples):
    info = knowgraft.graph_info(public_data(f"graphs/{name}"))
    assert info["entities"] == entities
    assert triples in (None, info["triples"])


def test_an_ontology_is_the_same_in_obo_and_in_owl():
    obo, owl = (
        knowgraft.open_graph(public_data(f"graphs/ontologies/symp.{s}")) for s in ("obo", "owl")
    )
    assert facts(obo) == facts(owl)
    assert all(obo.column(name) == owl.column(name) for name in ("label", "aliases"))
