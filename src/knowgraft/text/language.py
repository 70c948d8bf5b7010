"""Language tags."""


def base_language(tag: str) -> str:
    """Return the language of a tag without its region: "pt" for "pt-BR" or "PT_br"."""
    return tag.lower().replace("_", "-").partition("-")[0]
