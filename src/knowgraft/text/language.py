"""Language tags. Wherever one is taken, several can be given with commas, the main one first."""


def base_languages(tags: str) -> tuple[str, ...]:
    """Return the languages of some tags without their regions: ("pt", "fr") for "PT_br,fr"."""
    each = tags.lower().replace("_", "-").split(",")
    return tuple(dict.fromkeys(tag.partition("-")[0] for tag in each))


def base_language(tags: str) -> str:
    """Return the main language without its region: "pt" for "pt-BR" or "PT_br,fr"."""
    return base_languages(tags)[0]
