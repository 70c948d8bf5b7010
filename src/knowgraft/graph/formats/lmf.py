"""WN-LMF, the XML of Open English WordNet and of wordnets in other languages."""

import re
from xml.etree.ElementTree import Element

from knowgraft._support.files.source import Source
from knowgraft._support.files.xml_files import xml_elements, xml_root
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats.wndb import sense_weight

_RELATION_NAMES = {"derivation": "derivationally_related_form"}


def detect(source: Source) -> bool:
    return xml_root(source) == "LexicalResource"


def read(source: Source, builder: GraphBuilder) -> None:
    synset_of: dict[str, str] = {}
    lemmas: dict[str, dict[str, str]] = {}
    sense_edges: list[tuple[str, str, str]] = []
    for element in xml_elements(source, "LexicalEntry", "Synset", "Lexicon"):
        id = element.get("id", "")
        if element.tag == "LexicalEntry":
            lemma = element.find("Lemma")
            if lemma is None or not lemma.get("writtenForm"):
                builder.skip(f"{source}, entry {id}", "it has no lemma")
                continue
            forms = [form.get("writtenForm", "") for form in (lemma, *element.iter("Form"))]
            for number, sense in enumerate(element.iter("Sense"), 1):
                synset = synset_of[sense.get("id", "")] = sense.get("synset", "")
                # The standard has `members` list senses. Open English WordNet lists entries.
                for member in (id, sense.get("id", "")):
                    lemmas.setdefault(synset, {}).setdefault(member, forms[0])
                weight = sense_weight(_count(sense), number)
                for form in forms:
                    builder.alias(synset, form, weight)
                sense_edges += [
                    (synset, *_relation_and_target(edge)) for edge in sense.iter("SenseRelation")
                ]
        elif element.tag == "Synset":
            members = lemmas.pop(id, {})
            first = next(iter(element.get("members", "").split()), "")
            builder.entity(
                id,
                members.get(first) or next(iter(members.values()), None),
                definition=(element.findtext("Definition") or "").strip(),
                types=[element.get("partOfSpeech", "").replace("s", "a")],
            )
            for edge in element.iter("SynsetRelation"):
                builder.triple(id, *_relation_and_target(edge))
        elif licence := element.get("license"):
            builder.licence(licence)
    for synset, relation, target in sense_edges:
        builder.triple(synset, relation, synset_of.get(target, target))
    builder.about.kind = "wordnet"
    language = re.search(r"<Lexicon\b[^>]*\blanguage=[\"']([^\"']+)", source.head)
    if language and not builder.knows_language:
        builder.about.language = language[1]


def _count(sense: Element) -> int:
    """Return how often the sense occurs in tagged text."""
    texts = [(count.text or "").strip() for count in sense.iter("Count")]
    return sum(int(text) for text in texts if text.isdecimal())


def _relation_and_target(element: Element) -> tuple[str, str]:
    relation = element.get("relType", "other")
    return _RELATION_NAMES.get(relation, relation), element.get("target", "")
