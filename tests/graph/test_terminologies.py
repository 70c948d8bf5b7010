"""OMOP's Athena download and FHIR's CodeSystem, on invented concepts."""

import json
import shutil

import pytest

import knowgraft
from knowgraft import KnowgraftError

from helpers import entity, facts

ATHENA = {
    "CONCEPT.csv": """concept_id|concept_name|domain_id|vocabulary_id|concept_class_id|standard_concept|concept_code|invalid_reason
1|Joint trouble|Condition|MAIN|Disorder|S|J1|
2|Stiff knee|Condition|BILLING|Code||K9.1|
3|Stiff knee|Condition|MAIN|Disorder|S|J2|
4|Rusty knee|Condition|MAIN|Disorder||J3|U
5|Creaky knee|Condition|MAIN|Disorder||J4|U
6|"Wide" brace, 3" long|Device|MAIN|Object|S|B1|
7|Domain|Metadata|Domain|Domain||OMOP generated|
8|Old knee|Condition|MAIN|Disorder||J5|D
""",
    "CONCEPT_RELATIONSHIP.csv": """concept_id_1|concept_id_2|relationship_id|invalid_reason
3|1|Is a|
1|3|Subsumes|
6|1|Is a|D
2|3|Maps to|
3|3|Maps to|
5|4|Concept replaced by|
4|3|Concept replaced by|
4|1|Maps to|
8|1|Maps to|
3|6|Has device|
3|99|Is a|
""",
    "CONCEPT_SYNONYM.csv": """concept_id|concept_synonym_name|language_concept_id
3|Locked knee|4180186
3|Rodilla tiesa|4182511
4|Corroded knee|4180186
""",
    "CONCEPT_ANCESTOR.csv": "ancestor_concept_id|descendant_concept_id\n1|3\n",
    "VOCABULARY.csv": "vocabulary_id|vocabulary_name\nMAIN|The main one\n",
    "cpt.sh": "java -jar cpt4.jar\n",
}


@pytest.fixture
def athena(write):
    paths = [write(f"athena/{name}", text.replace("|", "\t")) for name, text in ATHENA.items()]
    return paths[0].parent


def test_athena_gives_current_concepts_with_their_synonyms_and_hierarchy(athena):
    graph = knowgraft.open_graph(shutil.make_archive(str(athena), "zip", athena))
    assert list(graph) == ["1", "2", "3", "6"]
    assert facts(graph) == {("3", "is_a", "1"), ("2", "maps_to", "3")}
    assert entity(graph, "3")[1:] == ("Stiff knee", "", "Condition", ["Locked knee"])
    assert graph["6"].label == '"Wide" brace, 3" long'
    assert [graph[id].id for id in ("4", "5", "8", "BILLING:K9.1")] == ["3", "3", "1", "2"]


def test_the_standard_concept_wins_and_retired_ones_do_not_link(athena):
    found = knowgraft.link("a stiff knee and a rusty knee", athena / "CONCEPT.csv")
    assert [mention["id"] for mention in found] == ["3"]


def test_athenas_vocabularies_relations_and_languages_are_chosen(athena):
    options = {"vocabularies": "main", "relations": "has_device", "language": "es"}
    graph = knowgraft.open_graph(athena, **options)
    assert (list(graph), facts(graph)) == (["1", "3", "6"], {("3", "Has device", "6")})
    assert graph["3"].aliases == ["Rodilla tiesa"]
    with pytest.raises(KnowgraftError, match="BILLING"):
        knowgraft.open_graph(athena, vocabularies="BILING")


@pytest.mark.parametrize(
    ("language", "names"), [("en", ["Gammy knee", "KNEE1"]), ("it", ["Ginocchio", "KNEE1"])]
)
def test_athenas_synonyms_keep_to_their_language_or_belong_to_all(athena, language, names):
    with (athena / "CONCEPT_SYNONYM.csv").open("a") as file:
        file.write("1\tGammy knee\t4093769\n1\tGinocchio\t4182507\n1\tKNEE1\t33071\n")
    assert knowgraft.open_graph(athena, language=language)["1"].aliases == names


def test_athenas_other_tables_need_the_concepts(athena):
    with pytest.raises(KnowgraftError, match="folder that also holds CONCEPT"):
        knowgraft.open_graph(athena / "CONCEPT_SYNONYM.csv")


def concept(code, display, *children, **properties):
    stated = [
        {"code": name, "valueBoolean" if value is True else "valueCode": value}
        for name, value in properties.items()
    ]
    return {"code": code, "display": display, "concept": list(children), "property": stated}


def system(id, *concepts, **fields):
    return {"resourceType": "CodeSystem", "id": id, "concept": list(concepts), **fields}


def bundle(*resources):
    return {"resourceType": "Bundle", "entry": [{"resource": one} for one in resources]}


CUT = concept("c", "Cut") | {
    "definition": "A break in the skin",
    "designation": [{"value": "Gash"}, {"language": "de", "value": "Schnitt"}],
}
WOUNDS = system(
    "wounds",
    concept("w", "Wound", CUT, concept("o", "Old", concept("n", "Nick"), inactive=True), child="b"),
    concept("b", "Bite"),
    concept("s", "Sting", up="b"),
    concept("r", "Rent", status="retired", replacedBy="c"),
    property=[{"code": "up", "uri": "http://hl7.org/fhir/concept-properties#parent"}],
)


@pytest.fixture
def read(write):
    return lambda content, **options: knowgraft.open_graph(
        write("a.json", json.dumps(content)), **options
    )


@pytest.mark.parametrize("content", [WOUNDS, bundle({"resourceType": "ValueSet"}, WOUNDS)])
def test_a_code_system_gives_its_current_concepts(read, content):
    graph = read(content)
    assert facts(graph) == {(child, "is_a", parent) for child, parent in ("cw", "nw", "bw", "sb")}
    assert list(graph) == ["b", "c", "n", "s", "w"]
    assert graph["r"][:] == ("c", "Cut", "A break in the skin", "", ["Gash"])


def test_a_designation_is_the_label_in_its_language(read):
    assert read(WOUNDS, language="de")["c"].label == "Schnitt"
    assert read(system("x", concept("a", "Biss"), language="de")).languages == ("de",)


def test_systems_that_share_a_code_stay_apart(read):
    graph = read(bundle(system("x", concept("1", "Cut")), system("y", concept("1", "Left"))))
    assert (graph["x:1"].label, graph["y:1"].label) == ("Cut", "Left")


@pytest.mark.parametrize("content", [{"resourceType": "ValueSet", "name": "a"}, system("empty")])
def test_a_resource_without_concepts_is_refused(read, content):
    with pytest.raises(KnowgraftError, match="expected a FHIR CodeSystem"):
        read(content)
