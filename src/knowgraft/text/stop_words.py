"""Function words, which are not linked by themselves. stop_words.ini lists them by language."""

from configparser import ConfigParser
from importlib.resources import files

_LISTS = ConfigParser()
_LISTS.read_string(files(__package__).joinpath("stop_words.ini").read_text("utf-8"))


def stop_words(language: str) -> frozenset[str]:
    return frozenset(_LISTS["stop words"].get(language.partition("-")[0], "").split())
