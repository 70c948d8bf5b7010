"""Language tags. Wherever one is taken, several can be given with commas, the main one first."""

import locale
import re

from knowgraft._support.errors import KnowgraftError

Languages = tuple[str, ...] | str | None
"""The type of a `language` option. None means that no language is stated."""

_TAG = re.compile(r"[a-z]{2,3}(-[a-z\d]{1,8})*")
_WITHOUT_LOCALE = "ab av ay ba bm ch co cu fj gn io jv la na nv qu rm rn sg sn su tw ty vo za"
_OTHER_CODES = "enm grc hbs und"  # three of simplemma's languages, and "undetermined"
_DICTIONARY_CODES = {"no": "nb", "bs": "hbs", "hr": "hbs", "sr": "hbs"}


def base_languages(tags: str) -> tuple[str, ...]:
    """Return the languages of some tags without their regions: ("pt", "fr") for "PT_br,fr"."""
    each = tags.lower().replace("_", "-").split(",")
    return tuple(dict.fromkeys(tag.partition("-")[0] for tag in each))


def base_language(tags: str) -> str:
    """Return the main language without its region: "pt" for "pt-BR" or "PT_br,fr"."""
    return base_languages(tags)[0]


def dictionary_code(base: str) -> str:
    """Return the code under which a language's words are listed: "nb" for Norwegian's "no"."""
    return _DICTIONARY_CODES.get(base, base)


def standard_tags(languages: Languages) -> str | None:
    """Check a user's tags, and spell them in the standard way: "en-US,de" for ("en_us", "DE").

    Any code of three letters passes, since there are thousands and a source may use one.
    """
    text = languages if isinstance(languages, str) else ",".join(languages or ())
    tags = []
    for written in text.replace(",", " ").split():
        tag = written.lower().replace("_", "-")
        base, *subtags = tag.split("-")
        if not _TAG.fullmatch(tag) or (len(base) == 2 and not is_known_language(base)):
            raise unknown_language(written)
        cased = [part.upper() if len(part) == 2 else part.title() for part in subtags]
        tags.append("-".join([base, *cased]))
    return ",".join(dict.fromkeys(tags)) or None


def is_known_language(base: str) -> bool:
    """Tell whether a code without a region is that of a widely used language."""
    if base in _WITHOUT_LOCALE.split() or base in _OTHER_CODES.split():
        return True
    return any(name.startswith((f"{base}_", f"{base}.")) for name in locale.locale_alias.values())


def unknown_language(tag: str) -> KnowgraftError:
    """Return the error for a tag that names no language. For "German", it suggests "de"."""
    name = "en" if tag.lower() == "english" else locale.locale_alias.get(tag.lower())
    guess = f" Did you mean {base_language(name)!r}?" if name else ""
    return KnowgraftError(
        f"Unknown language {tag!r}. Expected a tag such as en, de or pt-BR, several with commas, "
        f"or und for a language that has no tag.{guess}"
    )
