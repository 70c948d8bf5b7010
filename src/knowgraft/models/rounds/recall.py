"""`--from`: find what a model has learnt from, to train on that and the new examples together."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.options import build
from knowgraft._support.report import log, without_warnings
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.models.rounds import places
from knowgraft.models.rounds.history import PATH_OPTIONS, History, RoundRecord, given_options
from knowgraft.models.rounds.reading import Round, read_rounds
from knowgraft.network.training import recipes
from knowgraft.network.training.options import Settings
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.labels.selection import SEEN

_FIXED_OPTIONS = ("method", "encoder", "max_length", "pooling", "word_vectors", "linker")
_SAME_FILE, _STILL_THERE = 0.5, 0.9
"""The share of a round's texts that an edited file must have, and that other data must have."""


class Inputs(NamedTuple):
    """What one run of `train` works from."""

    rounds: list[Round]
    settings: Settings
    graphs: list[Any]
    dev: Any = None
    unlabelled: Any = None
    earlier: Model | None = None
    """The model that `--from` named. Training starts from it only if `settings` still name it."""


def recall(sources: Sequence[Any], given: Inputs, skip_missing: bool) -> Inputs:
    """Add the earlier model's rounds, options and graphs to what the user gave.

    With all of them, the model is trained afresh. Otherwise a classifier goes on from its weights.
    """
    settings, folder = given.settings, Path(given.settings.model.from_model or "")
    if not sources:
        raise KnowgraftError(
            "--from needs DATA: a file of new labelled examples. To change only the graph, use "
            "predict --graph."
        )
    earlier = load(folder, device="cpu", lazy=True)
    history, is_classifier = earlier.history, type(earlier.info.task) in CLASSIFYING
    _check(earlier, settings)
    rounds = read_rounds(sources, replace(settings.data, task=earlier.task), earlier.info.columns)
    near = [folder.resolve(), Path.cwd()]
    near += filter(None, map(places.lasting_path, sources))
    rounds, lost = _with_earlier_rounds(history, rounds, near)
    if lost and not skip_missing:
        raise KnowgraftError(
            f"{folder} was trained on {listing(lost)}, which is missing. Give it "
            "again as DATA, before the new examples, or pass --skip-missing to go on without it."
        )
    recorded, unfound = _recorded_options(history, near, settings.given)
    if is_classifier and (lost or unfound or history.options is None):
        if lost or history.options is None:
            log.warning(
                f"Some of the data that {folder} was trained on is not available. Training goes on "
                "from its weights, so the model may forget that data. To avoid this, train on all "
                "the files, with no --from."
            )
        return given._replace(rounds=rounds, earlier=earlier)
    if unfound:
        raise KnowgraftError(f"{folder} needs {listing(unfound)}, which is gone. Give it again.")
    if is_classifier and not history.rounds:  # these were implied by the lack of data
        recorded = {"labels": ["all"], "fast": not earlier.network} | recorded
    has_recipe = recorded.pop("recipe", False) or "recipe" in settings.given
    again = given_options(settings) | {"from_model": None, "recipe": None, "task": earlier.task}
    settings = recipes.resolve(None, recorded, again, rules=settings.rules)
    settings = replace(settings, given=settings.given + ("recipe",) * has_recipe)
    dev, unlabelled = (
        next(_earlier_inputs(history, name, near), None) if value is None else value
        for name, value in (("dev", given.dev), ("unlabelled", given.unlabelled))
    )
    graphs = _graphs(earlier, given.graphs, near)
    return Inputs(rounds, settings, graphs, dev, unlabelled, earlier)


def _check(earlier: Model, settings: Settings) -> None:
    """Refuse what would make the model another kind of model."""
    chosen, scheme, options = settings.model, earlier.predictor.scheme, earlier.history.options
    if "export" in earlier.about:
        raise KnowgraftError("An exported model cannot train. Give the one that it came from.")
    if settings.data.task not in (None, earlier.task):
        raise KnowgraftError(f"The model's task is {earlier.task}, not {settings.data.task}.")
    if options is None and type(earlier.info.task) not in CLASSIFYING:
        raise KnowgraftError(
            f"{chosen.from_model} does not record its training data, and a {earlier.task} model "
            "would forget that data in further training. Give all the files as DATA, and leave out "
            "--from."
        )
    if chosen.labels and ({*chosen.labels} != {SEEN}) != bool(scheme and scheme.by_id):
        raise KnowgraftError(
            "--from cannot change between --labels seen and a graph's nodes. Train a new model."
        )
    if chosen.fast and earlier.network:
        raise KnowgraftError(
            "--fast trains no network, and the model given with --from has one. Leave out --fast."
        )
    own = {**earlier.about, "max_length": earlier.info.tokens.max_length}
    for name in {*_FIXED_OPTIONS} & {*settings.given}:
        value = getattr(settings.tokens if name == "max_length" else chosen, name)
        paths = [value] if isinstance(value, str) else value
        recorded = (options or {}).get(name)
        is_place = name in PATH_OPTIONS and recorded and _names(recorded) == _names(paths)
        if not is_place and value not in (own.get(name), recorded):
            flag = name.replace("_", "-")
            raise KnowgraftError(
                f"With --from, training keeps the model's own --{flag}. Leave that option out, or "
                "train a new model."
            )


def _names(paths: Sequence[Any]) -> list[str]:
    return [Path(path if isinstance(path, str) else path["path"]).name for path in paths]


def _with_earlier_rounds(
    history: History, new: list[Round], near: Sequence[Path]
) -> tuple[list[Round], list[str]]:
    """Return the earlier rounds and then the new ones, and the names of those that are lost."""
    given = {one.checksum: one for one in new}
    found: dict[str, Round] = {}
    missing = []
    for record in history.rounds:
        one = given.get(record["checksum"]) or _find(record, near)
        if one is None:
            missing.append(record)
        elif one.checksum == record["checksum"]:
            found[one.checksum] = one
        else:
            size = len(list(one.data.examples))
            log.warning(
                f"{one.source} has changed since the model learnt from it, and is read as it is "
                f"now. It had {record['examples']:,} examples, and has {size:,}."
            )
            found |= {} if one.checksum in given else {one.checksum: one}
    rounds = [*(found | given).values()]
    hashes = set().union(*(one.hashes for one in rounds)) if missing else set()
    lost = [record for record in missing if _share(record, hashes) < _STILL_THERE]
    return rounds, [f"{record['name']} ({record['examples']:,} examples)" for record in lost]


def _find(record: RoundRecord, near: Sequence[Path]) -> Round | None:
    """Return a round as it was or, failing that, as it has been edited."""
    if record["place"] is None:
        try:
            copy = Round.from_bytes(places.kept(record["checksum"]) or b"")
        except ValueError:
            return None
        copy.checksum = record["checksum"]  # the labels' spellings may have been merged since
        return copy
    options, edited = build(DataOptions, record["reading"]), None
    for path in places.candidates(record["place"], near):
        with suppress(KnowgraftError), without_warnings():
            one = Round(path, read_data(path, options, record["columns"]), options)
            if one.checksum == record["checksum"]:
                return one
            if edited is None and _share(record, one.hashes) >= _SAME_FILE:
                edited = one
    return edited


def _share(record: RoundRecord, hashes: set[int]) -> float:
    return len(hashes.intersection(record["sketch"])) / len(record["sketch"])


def _recorded_options(
    history: History, near: Sequence[Path], given: Sequence[str]
) -> tuple[dict[str, Any], list[str]]:
    """Return the earlier options with their paths found, and the flags whose files are gone."""
    options, unfound = dict(history.options or {}), []
    for name in filter(options.__contains__, PATH_OPTIONS):
        values, options[name] = options[name], []
        for value in () if name in given else values:
            found = value if isinstance(value, str) else next(places.candidates(value, near), None)
            options[name].append(found)
            unfound += [] if found else [f"--{name.replace('_', '-')} {value['path']}"]
    options["encoder"] = next(iter(options.get("encoder", ())), None)
    return options, unfound


def _earlier_inputs(history: History, name: str, near: Sequence[Path]) -> Iterator[Path]:
    for place in history.inputs.get(name, ()):
        if path := place and next(places.candidates(place, near), None):
            yield path
        else:
            flag = "--graph" if name == "graphs" else f"--{name}"
            log.warning(f"The earlier {flag} cannot be found, so it is left out. Give it again.")


def _graphs(earlier: Model, given: list[Any], near: Sequence[Path]) -> list[Any]:
    """Return the model's graphs or their replacements, with any that training dropped."""
    has_dropped = "graphs" in earlier.history.inputs
    if given and (has_dropped or not earlier.graphs):
        return given
    own = (earlier.with_graphs(given) if given else earlier).graphs
    own = [graph for graph in own if graph.about.kind != "words"]
    found = list(_earlier_inputs(earlier.history, "graphs", near))
    return found if len(found) > len(own) else own


def name_new_classes(known: Sequence[str], labels: set[str]) -> None:
    """Name the classes that the earlier model lacks, as one may be a slip of the keyboard."""

    def describe(label: str) -> str:
        close = difflib.get_close_matches(label, known, n=1, cutoff=0.8)
        return label + "".join(f" (is {one} meant?)" for one in close)

    if new := sorted(labels.difference(known)):
        shown = [*map(describe, new[:12]), *new[12:]]
        log.warning(f"These classes are new to the model: {listing(shown)}.")
