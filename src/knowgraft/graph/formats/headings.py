"""What a column's heading, or a JSON key, says that it holds, in several languages."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Role = Literal["parent", "child", "id", "synonym", "name", "definition"]

# The first role that fits a word is the heading's: "parent code" is no id, and "title id" no name.
# A word may end a compound if it starts with *, and begin one if it ends with *.
_WORDS: dict[Role, str] = {
    "parent": """
        parent parents broader bt superclass* supercategor* superordinate hypernym* oberbegriff*
        oberkategorie oberklasse obergruppe ubergeordnet* eltern* parente pere generique padre
        superior pai genitore ylakasit* ylaluok* ylataso ylempi bovenliggend* overordnad* родител*
    """,
    "child": """
        child children childs narrower nt hyponym* unterbegriff* kinder enfants hijos hijas filhos
        figli lapset alakasit*
    """,
    "id": """
        id ids identifier code codes ref reference key no nr num number notation accession curie
        *kode *code *schlussel *nummer kennung identifiant numero codigo clave codice cod kod
        *koodi *tunnus код 代码 编码 コード
    """,
    "synonym": """
        synonym* synonyym* sinonim* alias aliases abbreviation* abbr abbrev acronym* abkurzung*
        abreviation* abreviatura* sigle sigla lyhenne lyhenteet symbol uf синоним*
    """,
    "name": """
        name names label title term heading descriptor display caption *bezeichnung benennung *titel
        begriff deskriptor vorzugsbegriff nom libelle intitule titre terme designation denomination
        nombre denominacion titulo termino etiqueta nome denominazione designacao *nimi *nimike
        termi otsikko naam namn navn benamning nazwa nazev название наименование 名称
    """,
    "definition": """
        definition description descr desc scope *beschreibung erlauterung definicion descripcion
        descricao descrizione kuvaus maaritelma selite omschrijving beskrivning opis описание
    """,
}
_PATTERNS = {
    role: re.compile("|".join(words.replace("*", r"\w*").split())) for role, words in _WORDS.items()
}
_OTHER_NAME = re.compile(
    r"(alt|alternate|alternative|other|prev|previous|former|short|ascii|entry|nonpreferred|kurz)"
    r"(name|label|term|title|titel|bezeichnung)s?|used?for"
)
_ABOUT_A_FIELD = frozenset("date count type source status changed language lang file".split())
_LEVEL = re.compile(
    r"(.* )?(l|lvl|level|tier|cat|category|ebene|stufe|kategorie|niveau|categorie|nivel|categoria"
    r"|livello|taso|niva|poziom|уровень) (?P<depth>\d\d?)( \w+)?"
)
_RANKS = frozenset(
    """
    kingdom phylum order family genus species continent country region state city section division
    group class segment sector industry domain area topic theme chapter department abschnitt
    abteilung gruppe klasse bereich thema groupe classe famille domaine seccion grupo clase familia
    paaluokka luokka ryhma
    """.split()
)
_SUBDIVISION = re.compile(r"(sub|unter|sous|ala|under|onder|sotto|под)(?!ject|stan|scri|mit)\w{3,}")


@lru_cache(4096)
def words(heading: str) -> tuple[str, ...]:
    """Split a heading into words and numbers, in lower case and without accents."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", heading))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", bare))
    return tuple(re.findall(r"\d+|[^\W\d_]+", spaced.casefold()))


@lru_cache(4096)
def role(heading: str) -> Role | None:
    """Return what the heading's words suggest. The column's values must confirm it."""
    found = words(heading)
    if not _ABOUT_A_FIELD.isdisjoint(found):
        return None
    if _OTHER_NAME.fullmatch("".join(found)):
        return "synonym"
    roles = [role for role, pattern in _PATTERNS.items() if any(map(pattern.fullmatch, found))]
    if roles[:1] == ["id"] and not _PATTERNS["id"].fullmatch(found[-1]):
        # "Code title" holds names, but "Code de la classe" and "title id" hold ids.
        return next((role for role in roles if _PATTERNS[role].fullmatch(found[-1])), "id")
    return roles[0] if roles else None


def is_only(heading: str, *roles: Role) -> bool:
    """Return whether the heading is one word that has one of these roles, as "Libellé" is."""
    return len(words(heading)) == 1 and role(heading) in roles


def level(heading: str) -> int | None:
    """Return the depth that a heading such as "Tier 2" or "Ebene 2" states."""
    match = _LEVEL.fullmatch(" ".join(words(heading)))
    return int(match["depth"]) if match else None


def is_level(heading: str) -> bool:
    return level(heading) is not None


def is_rank(heading: str) -> bool:
    """Recognise a named level of a hierarchy, such as "Family" or "Minor group"."""
    return 0 < len(words(heading)) < 3 and words(heading)[-1] in _RANKS


def is_subdivision(heading: str) -> bool:
    """Recognise a heading such as "Subcategory" or "Sous-famille"."""
    return _SUBDIVISION.fullmatch("".join(words(heading))) is not None
