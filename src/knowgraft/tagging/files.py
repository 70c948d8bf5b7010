"""A tagger's part of a model folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load_file, save_file

from knowgraft._support.files import atomic
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.mapping.index import TermIndex
from knowgraft.network.model_info import ModelInfo
from knowgraft.tagging.id_assignment import IdAssigner
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.lexicon.count_table import Tally
from knowgraft.tagging.lexicon.span_model import Correction
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.tagging import Tagging

FOLDER, MANIFEST, _TALLIES, _INDEX = "tagger", "tagger.json", "experience.safetensors", "lookup"
FORMAT_VERSION = 1


def write(folder: Path, tagger: Tagger, info: ModelInfo) -> None:
    tagger.id_assigner.index.write(folder / _INDEX)
    content = {
        "graph": info.graph_number(tagger.graph),
        "linker": tagger.finder.linker,
        "judges": tagger.finder.judges.record(),
        "voice": tagger.source,
        "blend": tagger.blend,
        "calibration": tagger.id_assigner.calibration,
    }
    if correction := tagger.correction:
        arrays = {
            f"{kind}.{part}": array
            for kind, tally in correction.experience.items()
            for part, array in tally._asdict().items()
        }
        save_file(arrays, folder / _TALLIES)
        content["correction"] = {
            "names": sorted(correction.names),
            "never": correction.never,
            "alone": correction.alone,
            "together": correction.together,
        }
    atomic.write_manifest(folder / MANIFEST, FORMAT_VERSION, content)


def read(folder: Path, info: ModelInfo) -> Tagger:
    task, graphs = info.task, info.graphs
    assert isinstance(task, Tagging)
    content = atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "tagger")
    index, correction = TermIndex.read(folder / _INDEX, graphs[content["graph"]]), None
    if stored := content.get("correction"):
        arrays = load_file(folder / _TALLIES)
        kinds = {name.partition(".")[0] for name in arrays}
        tallies = {kind: Tally(arrays[f"{kind}.keys"], arrays[f"{kind}.sums"]) for kind in kinds}
        names, never = frozenset(stored["names"]), tuple(stored["never"])
        correction = Correction(tallies, names, never, stored["alone"], stored["together"])
    finder = CandidateFinder(
        replace(index, learnt=None),
        content["linker"],
        ConfidenceModels.from_record(content["judges"]),
    )
    id_assigner = IdAssigner(index, content["calibration"])
    return Tagger(task, finder, id_assigner, content["voice"], correction, content["blend"])


def learnt_names(tagger: Tagger) -> dict[str, Sequence[str]]:
    """List, for the model card, all that the folder holds of the training texts."""
    if (correction := tagger.correction) is None:
        return {}
    with_ids = sorted(tagger.id_assigner.index.learnt_names)
    ids = tagger.graph.column("id", [node for _, node in with_ids])
    return {
        "Names learnt from the labels": sorted(correction.names),
        "Their ids": [f"{name}: {id}" for (name, _), id in zip(with_ids, ids, strict=True)],
        "Names that were linked, but never labelled": correction.never,
    }
