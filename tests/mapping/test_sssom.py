"""The predicates and ids of an SSSOM mapping set."""

import csv

import knowgraft

ONTOLOGY = """[Term]
id: HP:1
name: shin splint
synonym: "leg pain" BROAD []
synonym: "runner's tibia" NARROW []
synonym: "stress fracture" RELATED []

[Term]
id: HP:2
name: pneumonia
"""
PREDICATES = {
    "shin splint": "skos:exactMatch",
    "Leg pains": "skos:narrowMatch",
    "runner's tibia": "skos:broadMatch",
    "stress fracture": "skos:relatedMatch",
    "pnuemonia": "skos:closeMatch",
}


def test_scopes_choose_the_predicate_and_ids_and_labels_stay(write, encoder, tmp_path):
    terms, out = [*PREDICATES, "-ve pneumonia"], tmp_path / "out.tsv"
    table = write(
        "terms.csv", "id,term\n" + "".join(f"DOID:{n},{t}\n" for n, t in enumerate(terms))
    )
    knowgraft.lookup_to(out, table, write("a.obo", ONTOLOGY), to="sssom", encoder=encoder)
    lines = out.read_text().splitlines()
    rows = list(csv.DictReader((line for line in lines if line[0] != "#"), dialect="excel-tab"))
    assert [row["predicate_id"] for row in rows[:-1]] == list(PREDICATES.values())
    assert (rows[-1]["subject_id"], rows[-1]["subject_label"]) == ("DOID:5", "-ve pneumonia")
    assert '#   "HP": "http://purl.obolibrary.org/obo/HP_"' in lines
