"""A synthetic shop. Its products and tickets are generated from word lists written for knowgraft.

A ticket belongs to the team that looks after its product's category. Neither the product's name
nor the complaint gives the category away, so for a new product only the catalogue can tell.
"""

import csv
import itertools
import random
from pathlib import Path
from typing import Any

SAMPLE_TICKET = "The Halden 40 will not pair with my phone"
LINKED_TICKET = "My Haldne 40 rattles. I have no Arvik 10, so I want the same old kettle."
DECISIONS = {"old kettle": "P1000"}

_TEAMS = {
    "kitchen": ("kettle", "coffee machine"),
    "audio": ("headphones", "speaker"),
    "fitness": ("sports watch", "exercise bike"),
    "security": ("door lock", "camera"),
    "garden": ("lawn mower", "sprinkler"),
}
_TEAM_DESCRIPTIONS = {
    "kitchen": "Appliances for cooking and for making hot drinks.",
    "audio": "Products for listening to music.",
    "fitness": "Equipment for exercise and for tracking it.",
    "security": "Devices that lock or watch over a home.",
    "garden": "Machines that cut grass and water plants.",
}
_RANGES = "Halden Arvik Tessel Norrow Quillon Brevan Ostrel Vantor Kelmar Dovrin Sarnet Elvane"
_NUMBERS = (10, 20, 25, 40, 55, 60, 70, 85, 90, 120, 200, 300, 450, 500, 700)
_NEW_PRODUCTS = 80
_FINISHES = ("graphite", "chalk", "sand")
_EXTRAS = ("app", "manual", "phone", "spare parts", "warranty")
_COMPLAINTS = (
    "The {} will not pair with my phone",
    "My {} stopped working after the last update",
    "Hello, the {} I ordered arrived with a cracked case",
    "How do I reset the {} to its factory settings?",
    "Is the {} still under warranty after two years?",
    "Our {} switches itself off every few minutes",
    "Where can I get spare parts for the {}?",
    "The light on my {} keeps blinking red",
    "I lost the manual for the {}, could you send another?",
    "The app cannot find my {} any more",
    "I want to return the {}, it is not what I expected",
    "My new {} makes a rattling noise",
)
_NOTES = {
    "replaces": ("The {0} replaces the {1}.", "The {1} has given way to the {0}."),
    "works_with": ("The {0} works with the {1}.", "You can connect the {0} to the {1}."),
    "no_relation": ("We stock the {0} and the {1}.", "The {1} costs less than the {0}."),
}
_ENDINGS = ("", ".", ". Please help.", ". Thanks in advance!", ". This is my second message.")


def sample_tickets() -> list[str]:
    """Return tickets about a kettle that no training ticket names. `SAMPLE_TICKET` is first."""
    return [complaint.format("Halden 40") for complaint in _COMPLAINTS]


def write_files(folder: Path) -> None:
    """Write the shop's files.

    catalogue.csv lists the products. new_tickets.csv is about those that tickets.csv never names.
    taxonomy.csv puts each product under its category, and that under one of teams.txt.
    product_pairs.csv has relations between products, and release_notes.txt states others.
    """
    rng = random.Random(0)
    categories = [(category, team) for team, kinds in _TEAMS.items() for category in kinds]
    names = [f"{name} {number}" for name in _RANGES.split() for number in _NUMBERS]
    rng.shuffle(names)
    names.sort(key=lambda name: name != "Halden 40")  # the sample's product is among the new
    _separate_sample(names, [team for _, team in categories])
    products = list(zip(names, itertools.cycle(categories)))

    def tickets(about: list[tuple[str, tuple[str, str]]], each: int) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = []
        for name, (_, team) in about * each:
            spelled = rng.choice([name, name, name.lower(), name.replace(" ", "-")])
            complaint = rng.choice(_COMPLAINTS).format(spelled)
            ending = rng.choice(_ENDINGS)
            rows.append((complaint if complaint.endswith("?") else complaint + ending, team))
        rng.shuffle(rows)
        return rows

    catalogue = [
        (f"P{1000 + number}", name, category, rng.choice(_FINISHES))
        for number, (name, (category, _)) in enumerate(products)
    ]
    catalogue += [(f"S{number}", name, "general", "") for number, name in enumerate(_EXTRAS, 1)]
    _write(folder / "catalogue.csv", ("id", "name", "category", "finish"), catalogue)
    taxonomy = [(team, team, "", duty) for team, duty in _TEAM_DESCRIPTIONS.items()]
    taxonomy += [(category, category, team, "") for category, team in categories]
    taxonomy += [(id, name, category, "") for id, name, category, _ in catalogue[: len(products)]]
    _write(folder / "taxonomy.csv", ("id", "name", "parent", "description"), taxonomy)
    (folder / "teams.txt").write_text("".join(f"{team}\n" for team in _TEAMS), "utf-8")
    _write(folder / "tickets.csv", ("text", "label"), tickets(products[_NEW_PRODUCTS:], 3))
    _write(folder / "new_tickets.csv", ("text", "label"), tickets(products[:_NEW_PRODUCTS], 2))
    _write_notes(folder, names)


def _write_notes(folder: Path, names: list[str]) -> None:
    wordings = itertools.cycle((label, note) for label, forms in _NOTES.items() for note in forms)
    notes = [
        (note.format(head, tail), head, tail, label)
        for head, tail, (label, note) in zip(names[::2], names[1::2], wordings, strict=False)
    ]
    raw = notes[: _NEW_PRODUCTS // 4]
    labelled = notes[len(raw) :]
    backwards = [(text, tail, head, "no_relation") for text, head, tail, _ in labelled]
    _write(folder / "product_pairs.csv", ("text", "head", "tail", "relation"), labelled + backwards)
    (folder / "release_notes.txt").write_text("".join(f"{text}\n" for text, *_ in raw), "utf-8")


def _separate_sample(names: list[str], teams: list[str]) -> None:
    """Swap names, so that no known product of the sample's team shares a word of its name.

    Otherwise a model with no graph could be right about the sample by luck.
    """
    known = range(_NEW_PRODUCTS, len(names))
    words = set(names[0].split())
    shares_word = {n: bool(words.intersection(names[n].split())) for n in known}
    in_team = {n: teams[n % len(teams)] == teams[0] for n in known}
    revealing = [n for n in known if shares_word[n] and in_team[n]]
    neutral = [n for n in known if not shares_word[n] and not in_team[n]]
    for one, other in zip(revealing, neutral, strict=False):
        names[one], names[other] = names[other], names[one]


def _write(path: Path, header: tuple[str, ...], rows: list[Any]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
