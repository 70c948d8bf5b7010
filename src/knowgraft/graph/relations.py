"""Read a relation's name: whether it forms the hierarchy, and how it is put in words."""

import re

from knowgraft._support.files.table import plain_name

_UPWARD = """
    isa hypernym instancehypernym subclassof broader narrowerthan parent hasparent childof subtypeof
    kindof typeof instanceof type hastype class category hascategory incategory subcategoryof
    subcategory generalizations p31 p279 mannerof
""".split()
_DOWNWARD = """
    hyponym instancehyponym narrower broaderthan inverseisa parentof haschild hassubclass
    hasinstance
""".split()
INVERSE = "~"


def direction(relation: str) -> int:
    """Return +1 if the relation leads from an entity to its parent, -1 if to its child, else 0."""
    name = plain_name(re.split(r"[/#:]", relation.rstrip("/"))[-1])
    return (name in _UPWARD) - (name in _DOWNWARD)


def in_words(relation: str) -> str:
    """Return a relation's name in words: "is a" for "IsA" or "_is_a"."""
    name = re.split(r"[/#]|^concept:", relation.rstrip("/"))[-1]
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).strip().lower()
