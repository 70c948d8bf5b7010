"""Rewrite the ids in JSON, and keep its spacing, its escapes and its numbers as they are."""

import json
import re
from dataclasses import dataclass

from knowgraft._support.files import limits
from knowgraft.data.migrating.id_fields import Field, IdFields, is_set

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_SCALAR = re.compile(rf"{_STRING}|[-+.\w]+")
_KEY = re.compile(rf"({_STRING})(\s*:\s*)")
_SPACE = re.compile(r"[\s\ufeff]*+")
_COMMA = re.compile(r"\s*+,\s*+")
_KEYED_BY_ID = ("probabilities", "cats")


@dataclass
class _Member:
    """An item of an array, or a member of an object, as the pieces of its text."""

    gap: str
    key: str
    colon: str
    value: str
    is_new: bool
    """Whether its id was rewritten."""


def rewrite_json(text: str, fields: IdFields, field: Field = ()) -> str:
    """Rewrite one value or several, as in JSON Lines. Invalid JSON raises a JSONDecodeError."""
    rewriter, pieces, position = _Rewriter(text, fields), [], 0
    while (start := rewriter.after_space(position)) < len(text):
        value, end = rewriter.value(start, field, 0)
        pieces += [text[position:start], value]
        position = end
    return "".join([*pieces, text[position:]])


def rewrite_cell(text: str, fields: IdFields, field: Field) -> str:
    """Rewrite a table's cell, which may hold JSON."""
    if text.lstrip().startswith(("[", "{")):
        try:
            json.loads(text)
        except (ValueError, RecursionError):
            return fields.visit(field, text)
        return rewrite_json(text, fields, field)
    return fields.visit(field, text)


class _Rewriter:
    def __init__(self, text: str, fields: IdFields) -> None:
        self.text, self.fields = text, fields

    def after_space(self, position: int) -> int:
        return self._match(_SPACE, position, "space").end()

    def value(self, start: int, field: Field, depth: int, is_item: bool = False) -> tuple[str, int]:
        """Return the new text of the value at `start`, and where its old text ends."""
        if self.text.startswith(("[", "{"), start):
            limits.NESTING.check(depth, "JSON")
            return self._container(start, field, depth + 1, is_row=is_item or not field)
        found = self._match(_SCALAR, start, "a value")
        return self._scalar(found[0], field), found.end()

    def _container(self, start: int, field: Field, depth: int, is_row: bool) -> tuple[str, int]:
        """With `is_row`, each place in an array is a field of its own, as in [0, 4, "X:1"]."""
        text, is_object = self.text, self.text[start] == "{"
        members: list[_Member] = []
        end, position = start + 1, self.after_space(start + 1)
        while not text.startswith("}" if is_object else "]", position):
            if members:
                position = self._match(_COMMA, end, "a comma").end()
            gap, key, colon, inner = text[end:position], "", "", field
            if is_object:
                found = self._match(_KEY, position, "a key")
                (key, colon), position = found.groups(), found.end()
                inner = (*field, _decoded(key))
            elif is_row and not text.startswith(("[", "{"), position) and depth > 1:
                inner = (*field, f"item {len(members) + 1}")
            value, end = self.value(position, inner, depth, is_item=not is_object)
            member = _Member(gap, key, colon, value, not is_object and value != text[position:end])
            if is_object and field and field[-1] in _KEYED_BY_ID:
                member.key = self._scalar(key, field)
                member.is_new = member.key != key
            members.append(member)
            position = self.after_space(end)
        if any(member.is_new for member in members) and not (is_row and not is_object):
            members = _merged(members) if is_set(field) else members
        body = "".join(m.gap + m.key + m.colon + m.value for m in members)
        return text[start] + body + text[end : position + 1], position + 1

    def _scalar(self, token: str, field: Field) -> str:
        if token in ("null", "true", "false"):
            return token
        is_string = token.startswith('"')
        old = _decoded(token) if is_string else token
        new = rewrite_cell(old, self.fields, field) if is_string else self.fields.visit(field, old)
        if new == old:
            return token
        is_number = not is_string and re.fullmatch(r"(0|[1-9]\d*)(\.0)?", new)
        return new if is_number else json.dumps(new, ensure_ascii=token.isascii())

    def _match(self, pattern: re.Pattern[str], position: int, expected: str) -> re.Match[str]:
        if found := pattern.match(self.text, position):
            return found
        raise json.JSONDecodeError(f"expected {expected}", self.text, position)


def _decoded(token: str) -> str:
    return json.loads(token, strict=False) if "\\" in token else token[1:-1]


def _merged(members: list[_Member]) -> list[_Member]:
    """List each id once. Where ids are keys, the probabilities of merged ones add up."""
    kept: list[_Member] = []
    firsts: dict[str, _Member] = {}
    for member in members:
        first = firsts.setdefault(member.key or member.value, member)
        is_id = bool(member.key) or not member.value.startswith(("[", "{"))
        if first is member or not is_id or not (first.is_new or member.is_new):
            kept.append(member)
        elif member.key:
            first.value = json.dumps(_sum(json.loads(first.value), json.loads(member.value)))
    return kept


def _sum(one: object, other: object) -> object:
    if isinstance(one, float | int) and isinstance(other, float | int) and one and other:
        return one if isinstance(one, bool) else min(1.0, round(one + other, 12))
    return one or other
