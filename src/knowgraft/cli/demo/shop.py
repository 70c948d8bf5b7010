"""A synthetic shop. Its products and tickets are generated from word lists written for knowgraft.

A ticket belongs to the team that looks after its product's category. Neither the product's name
nor the complaint gives the category away, so for a new product only the catalogue can tell.
"""

import csv
import itertools
import random
from pathlib import Path

SAMPLE_TICKET = "The Halden 40 will not pair with my phone"

_TEAMS = {
    "kitchen": ("kettle", "coffee machine"),
    "audio": ("headphones", "speaker"),
    "fitness": ("sports watch", "exercise bike"),
    "security": ("door lock", "camera"),
    "garden": ("lawn mower", "sprinkler"),
}
_DUTIES = {
    "kitchen": "Appliances for cooking and for making hot drinks.",
    "audio": "Products for listening to music.",
    "fitness": "Equipment for exercise and for tracking it.",
    "security": "Devices that lock or watch over a home.",
    "garden": "Machines that cut grass and water plants.",
}
_RANGES = "Halden Arvik Tessel Norrow Quillon Brevan Ostrel Vantor Kelmar Dovrin Sarnet Elvane"
_NUMBERS = (10, 20, 25, 40, 55, 60, 70, 85, 90, 120, 200, 300, 450, 500, 700)
_NEW = 80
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
    """About a kettle that no ticket of the training set names. `SAMPLE_TICKET` comes first."""
    return [complaint.format("Halden 40") for complaint in _COMPLAINTS]


def write_files(folder: Path) -> None:
    """catalogue.csv, tickets.csv, and new_tickets.csv, whose products tickets.csv never names.

    taxonomy.csv puts each product under its category, and that under one of teams.txt.
    product_pairs.csv has relations between products, and release_notes.txt states others.
    """
    draw = random.Random(0)
    categories = [(category, team) for team, own in _TEAMS.items() for category in own]
    names = [f"{name} {number}" for name in _RANGES.split() for number in _NUMBERS]
    draw.shuffle(names)
    names.sort(key=lambda name: name != "Halden 40")  # the sample's product is among the new
    _hide_the_sample(names, [team for _, team in categories])
    products = list(zip(names, itertools.cycle(categories)))

    def tickets(about: list[tuple[str, tuple[str, str]]], each: int) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = []
        for name, (_, team) in about * each:
            spelled = draw.choice([name, name, name.lower(), name.replace(" ", "-")])
            complaint = draw.choice(_COMPLAINTS).format(spelled)
            ending = draw.choice(_ENDINGS)
            rows.append((complaint if complaint.endswith("?") else complaint + ending, team))
        draw.shuffle(rows)
        return rows

    catalogue = [
        (f"P{1000 + number}", name, category, draw.choice(_FINISHES))
        for number, (name, (category, _)) in enumerate(products)
    ]
    catalogue += [(f"S{number}", name, "general", "") for number, name in enumerate(_EXTRAS, 1)]
    _write(folder / "catalogue.csv", ("id", "name", "category", "finish"), catalogue)
    taxonomy = [(team, team, "", duty) for team, duty in _DUTIES.items()]
    taxonomy += [(category, category, team, "") for category, team in categories]
    taxonomy += [(id, name, category, "") for id, name, category, _ in catalogue[: len(products)]]
    _write(folder / "taxonomy.csv", ("id", "name", "parent", "description"), taxonomy)
    (folder / "teams.txt").write_text("".join(f"{team}\n" for team in _TEAMS), "utf-8")
    _write(folder / "tickets.csv", ("text", "label"), tickets(products[_NEW:], 3))
    _write(folder / "new_tickets.csv", ("text", "label"), tickets(products[:_NEW], 2))
    _write_notes(folder, names)


def _write_notes(folder: Path, names: list[str]) -> None:
    wordings = itertools.cycle((label, note) for label, own in _NOTES.items() for note in own)
    notes = [
        (note.format(head, tail), head, tail, label)
        for head, tail, (label, note) in zip(names[::2], names[1::2], wordings, strict=False)
    ]
    labelled, raw = notes[_NEW // 4 :], notes[: _NEW // 4]
    backwards = [(text, tail, head, "no_relation") for text, head, tail, _ in labelled]
    _write(folder / "product_pairs.csv", ("text", "head", "tail", "relation"), labelled + backwards)
    (folder / "release_notes.txt").write_text("".join(f"{text}\n" for text, *_ in raw), "utf-8")


def _hide_the_sample(names: list[str], teams: list[str]) -> None:
    """Swap names, so that no known product of the sample's team shares a word of its name.

    Otherwise a model with no graph could be right about the sample by luck.
    """
    known, words = range(_NEW, len(names)), set(names[0].split())
    is_like = {n: bool(words.intersection(names[n].split())) for n in known}
    is_own = {n: teams[n % len(teams)] == teams[0] for n in known}
    telling = [n for n in known if is_like[n] and is_own[n]]
    neutral = [n for n in known if not is_like[n] and not is_own[n]]
    for one, other in zip(telling, neutral, strict=False):
        names[one], names[other] = names[other], names[one]


def _write(path: Path, header: tuple[str, ...], rows: list) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
