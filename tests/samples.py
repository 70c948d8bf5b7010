"""A small valid file for each of our parsers. `python tests/samples.py SECONDS` fuzzes them."""

import json
import logging
import random
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from knowgraft import KnowgraftError, open_graph
from knowgraft._support.files.source import Source
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data, read_texts
from knowgraft.graph.assemble import assemble
from knowgraft.graph.formats import imports
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.reading import read_parts

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_NODE = {"id": "X:1", "lbl": "a", "meta": {"synonyms": [{"val": "b"}], "xrefs": [{"val": "Y:1"}]}}
_CLAIM = {"mainsnak": {"datavalue": {"value": {"entity-type": "item", "id": "Q2"}}}}
_CODE = {
    "code": "b",
    "designation": [{"language": "en", "value": "B"}],
    "property": [{"code": "parent", "valueCode": "a"}],
}
_TASK = {"data": {"text": "a cat"}}
_TACTIC = {"type": "t", "id": "t", "name": "a", "x_mitre_shortname": "a", "x_mitre_domains": ["b"]}
_TECHNIQUE = {"type": "p", "id": "p", "name": "b", "modified": "2020-01-01T00:00:00.5Z"} | {
    "kill_chain_phases": [{"kill_chain_name": "mitre-b", "phase_name": "a"}],
    "external_references": [{"source_name": "capec", "external_id": "C1"}],
    "x_capec_child_of_refs": ["q"],
}
_RESTRICTION = {"propertyId": "r", "fillerId": "X:3"}
_LOGIC = {
    "equivalentNodesSets": [{"nodeIds": ["X:1", "Y:1"]}],
    "logicalDefinitionAxioms": [
        {"definedClassId": "X:1", "genusIds": ["X:2"], "restrictions": [_RESTRICTION]}
    ],
}
GRAPHS = {
    "terms.csv": 'id,name,synonyms,parents,colour\n1,cat,"puss|kitty",2,black\n2,pet,,,black\n',
    "languages.csv": "id,label_en,label_de\nA1,cat,Katze\nA2,dog,Hund\n",
    "triples.tsv": "cat\tis_a\tpet\ndog\tis_a\tpet\ncat\talias\tpuss\n",
    "edges.csv": "source,target,weight\ncat,pet,0.5\npet,animal,1\n",
    "names.txt": "claw hammer\nsaw\n",
    "paths.txt": "# v1\n1 - Tools\n2 - Tools > Saws\n3 - Tools > Saws > Fret saw, small\n",
    "levels.csv": "Level 1,Level 2,Note\nTools,Saws,a\n,Files,b\nPaint,,c\n",
    "coded_levels.csv": "Group,Group name,Unit,Unit name\n10,Saws,101,Fret\n10,Saws,102,Bow\n",
    "codes.txt": "A     Tools\n01    Saws\n01.1  Fret saw\n01.2  Bow saw\n",
    "letters.txt": "NO Norland\nSE Selland\nUI Upper Isles\n",
    "headed.csv": "wer,was,wen\na,cuts,x\nb,cuts,x\na,needs,y\nb,needs,y\n",
    "fixed.txt": "001 A1   0 Saw      Saw\n002 A11  1 Fret s.  Fret saw\n003 A12  1 Rasp     Rasp\n",
    "outline.txt": "Tools\n  - Saws\n    - Fret saw\n  - Files\n",
    "wide.tsv": "31\tOrby\tOrby,Oerby\t5.1\t\n37\tTarn\t\t6.2\t31\n",
    "tree.json": json.dumps(
        {"v": 1, "items": [{"id": "a", "name": {"en": "A"}, "children": [{"name": "B"}, "C"]}]}
    ),
    "keys.json": json.dumps({"Tools": {"Saws": ["Fret saw"], "Files": {}}}),
    "CONCEPT.csv": "concept_id\tconcept_name\tvocabulary_id\tconcept_code\tinvalid_reason\n1\tGout\tV\tG\t\n2\tOld\tV\tO\tU\n",
    "fhir.json": json.dumps(
        {
            "resourceType": "CodeSystem",
            "concept": [{"code": "a", "display": "A", "concept": [_CODE]}],
        }
    ),
    "neo4j.csv": "id:ID(P),name,aliases:string[],:LABEL\n1,cat,a;b,Pet\n",
    "apoc.csv": "_id,_labels,name,_start,_end,_type\n0,:P,a,,,\n1,:P,b,,,\n,,,0,1,R\n",
    "esco.csv": "conceptUri,preferredLabel,altLabels\nu:1,bake,roast\n",
    "a.obo": '[Term]\nid: X:1\nname: a ! b\nsynonym: "c" EXACT []\nxref: Y:1\nalt_id: X:3\nis_a: X:2 {a=b}\n',
    "a.ttl": f'@prefix s: <{_SKOS}> .\n<a> s:prefLabel "a"@en_US ; s:broaderTransitive <b> ; <c> [ <d> ( 1 ) ] .\n',
    "b.obo": 'import: a.obo\n[Term]\nid: X:1\nname: a\nrelationship: r X:2 {cardinality="0", b=c} ! d\nunion_of: X:4\n[Term]\nid: X:2\nis_obsolete: true\nconsider: X:1\nreplaced_by: X:4\n',
    "b.ttl": f'@prefix s: <{_SKOS}> . @prefix o: <http://www.w3.org/2002/07/owl#> . @prefix : <http://www.w3.org/x#> .\n<o> o:imports <../a.ttl> .\n<a> a s:Concept ; <p> "b" ; s:notation "A1.2" ; s:definition [ :value "c" ] ; o:equivalentClass [ o:unionOf ( <b> ) ], [ o:onProperty <r> ; o:onClass <c> ; o:qualifiedCardinality 1 ] .\n<p> :subPropertyOf s:altLabel .\n<b> a s:Concept ; <status> "retired" ; :isReplacedBy <a> .\n<c> a s:Collection .\n',
    "a.nt": f'<u:a> <{_SKOS}prefLabel> "a"@en .\n<u:a> <u:r> <<( <u:a> <u:r> <u:b> )>> .\n',
    "MRCONSO.RRF": "C1|ENG|P|L1|PF|S1|Y|A1||||MSH|PT|X|Gout|0|N||\n",
    "rf2.txt": "id\teffectiveTime\tactive\tconceptId\tlanguageCode\ttypeId\tterm\n1\t2\t1\t3\ten\t4\tToe\n",
    "lmf.xml": '<LexicalResource><LexicalEntry id="e"><Lemma writtenForm="a"/><Sense id="s" synset="y"><Count>2</Count></Sense></LexicalEntry><Synset id="y"/></LexicalResource>',
    "a.graphml": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><key id="k" for="node" attr.name="n" attr.type="int"/><graph><node id="a"><data key="k">1</data></node><edge source="a" target="b"/></graph></graphml>',
    "conceptnet.csv": '/a/[/r/IsA/]\t/r/IsA\t/c/en/cat/n\t/c/en/pet\t{"weight": 1.5}\n',
    "nell.txt": "concept_city_oslo\tconcept:in\tconcept_country_norway\n",
    "obographs.json": json.dumps(
        {"graphs": [{"nodes": [_NODE], "edges": [{"sub": "X:1", "pred": "is_a", "obj": "X:2"}]}]}
    ),
    "ncit.txt": "C1\t<http://ncicb.nci.nih.gov/T.owl#C1>\tC2\ta|b\tc\t\t\tFinding\t\n",
    "stix.json": json.dumps(
        {"type": "bundle", "objects": [{"type": "tool", "id": "t", "name": "a", "aliases": ["b"]}]}
    ),
    "attack.json": json.dumps({"type": "bundle", "objects": [_TACTIC, _TECHNIQUE]}),
    "logical.json": json.dumps({"graphs": [{"nodes": [_NODE], **_LOGIC}]}),
    "links.json": json.dumps(
        {"nodes": [{"id": "a", "size": 2}, {"id": "b"}], "links": [{"source": 0, "target": "b"}]}
    ),
    "wikidata.json": json.dumps(
        {"type": "item", "id": "Q1", "labels": {"en": {"value": "a"}}, "claims": {"P31": [_CLAIM]}}
    ),
    "synonyms.json": json.dumps({"mug": ["cup"], "pan": []}),
    "patterns.jsonl": json.dumps(
        {"label": "A", "pattern": [{"LOWER": "a"}, {"ORTH": "b", "OP": "?"}]}
    ),
}
DATA = {
    "classes.csv": 'id;text;label\n1;"a ""b""";x\n2;c d;y|x\n',
    "numbers.tsv": "sentence1\tsentence2\tscore\na b\tc d\t1,5\ne f\tg h\t2\n",
    "choices.csv": "question,B,A,answer\nWhich?,x,y,A\n",
    "a.conll": "#doc a\n1 Ana B-PER\n2 ran O\n\n1 Bo B-PER\n",
    "tokens.csv": "sentence,word,tag\n1,Ana,B-PER\n1,ran,O\n",
    "spans.csv": "text,start,end,label\nAna ran,0,3,PER\n",
    "pubtator.txt": "1|t|Gout\n1|a|hurts\n1\t0\t4\tGout\tDisease\tD1\n1\tCID\tD1\tD2\n",
    "fasttext.txt": "__label__a __label__b some text\n",
    "titled.csv": "subject,body,label\nIt broke,It fell down,Repair\nNo power,It is dead,repair\n",
    "annif.jsonl": json.dumps({"text": "a cat", "subjects": [{"uri": "u:1"}, {"label": "pets"}]}),
    "trec.txt": "NUM:dist How far ?\n",
    "spans.jsonl": json.dumps(
        {"text": "Ana ran", "spans": [{"start": 0, "end": 2, "label": "PER"}]}
    ),
    "gliner.json": json.dumps([{"tokenized_text": ["Ana", "ran"], "ner": [[0, 0, "PER"]]}]),
    "spacy.json": json.dumps([["a cat", {"cats": {"A": 1, "B": 0}}]]),
    "prodigy.jsonl": json.dumps({"text": "a cat", "label": "A", "answer": "accept"}),
    "studio.json": json.dumps(
        [_TASK | {"annotations": [{"result": [{"value": {"choices": ["A"]}}]}]}]
    ),
    "regions.json": json.dumps(
        [
            _TASK
            | {"annotations": [{"result": [{"value": {"start": 2, "end": 5, "labels": ["A"]}}]}]}
        ]
    ),
    "qa.jsonl": json.dumps(
        {
            "question": "Who?",
            "context": "Ana ran",
            "answers": {"text": ["Ana"], "answer_start": [0]},
        }
    ),
}
DECISIONS = {
    "sheet.csv": 'phrase,proposed,decision,decided_by\npuss,1,yes,\n"a, b",,pet (2),\nc,,no,x\n',
    "pairs.tsv": "puss\t1\ntom cat\t1 cat\n",
    "answers.jsonl": json.dumps({"text": "no puss", "answer": "1", "negated": True}),
}
DOCUMENTS = {
    "page.html": "<html><h1>A &amp; b</h1><table><tr><td>c<sup>1</sup></td></tr></table><li>d<br>e"
}
SAMPLES = GRAPHS | DATA | DECISIONS | DOCUMENTS
_INSERTS = [
    *(bytes([byte]) for byte in b"\"'\\\n\r\t,;|:#{}[]<>&\0 -.0\xff"),
    *(
        text.encode()
        for text in r"null true [] {} -1 1e999 NaN \ud800 ² ٣ \u0000 99999999999999999999".split()
    ),
    b"\xef\xbb\xbf",
]


def mutated(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(content) + 1)
        end, kind = start + rng.choice([0, 1, 1, 3, 8, 40]), rng.random()
        if kind < 0.25 and (quote := content.find(b'"', start)) >= 0:  # another type of JSON value
            start, end = quote, content.find(b'"', quote + 1) + 1 or quote
        middle = rng.choice(_INSERTS) if kind < 0.7 else content[start:end] * rng.choice([0, 0, 2])
        content = content[:start] + middle + content[end:]
    return content


def parse(name: str, content: bytes, folder: Path) -> int:
    """Return the number of entities, examples or decisions in the content."""
    (path := folder / name).write_bytes(content)
    if name in DATA:
        return len(read_data(path, DataOptions()).examples)
    if name in DOCUMENTS:
        return len(read_texts(path))
    if name in DECISIONS:
        pets = open_graph([{"id": "1", "name": "cat"}, {"id": "2", "name": "pet"}])
        return len(list(pets.with_decisions(path).decisions))
    imports.follow([Source(path)])
    builder = read_parts("sample", [Source(path)], GraphOptions())
    count = len(builder.numbers)
    assemble(builder, folder)
    return count


def _fuzz(seconds: float, folder: Path) -> None:
    """Print, once, each place that hangs or raises anything but a KnowgraftError."""
    logging.getLogger("knowgraft").setLevel(logging.ERROR)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("It hangs."))
    rng, seen, runs = random.Random(), set(), 0
    while time.process_time() < seconds:
        name = rng.choice(list(SAMPLES))
        content, runs = mutated(SAMPLES[name].encode(), rng), runs + 1
        signal.alarm(20)
        try:
            parse(name, content, folder)
        except KnowgraftError:
            pass
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "knowgraft" in frame.filename][-1]
            if (place.filename, place.lineno) not in seen:
                seen.add((place.filename, place.lineno))
                print(f"{place.filename}:{place.lineno} {error!r}\n  {name} {content!r}")
    print(f"{runs:,} files, {len(seen)} faults")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        _fuzz(float(sys.argv[1]), Path(scratch))
