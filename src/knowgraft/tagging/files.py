"""A tagger's part of a model folder."""

from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load_file, save_file

from knowgraft._support.files import atomic
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.mapping.index import TermIndex
from knowgraft.tagging.id_assignment import Namer
from knowgraft.tagging.lexicon.candidates import Scout
from knowgraft.tagging.lexicon.count_table import Tally
from knowgraft.tagging.lexicon.span_model import Correction
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.tagging import Tagging

FOLDER, MANIFEST, _TALLIES, _INDEX = "tagger", "tagger.json", "experience.safetensors", "lookup"
FORMAT_VERSION = 1


def write(folder: Path, tagger: Tagger, graph: int) -> None:
    """`graph` is the place of the tagger's graph among the model's."""
    tagger.namer.index.write(folder / _INDEX)
    content = {
        "graph": graph,
        "linker": tagger.scout.linker,
        "judges": tagger.scout.judges.record(),
        "voice": tagger.voice,
        "blend": tagger.blend,
        "calibration": tagger.namer.calibration,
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


def read(folder: Path, task: Tagging, graphs: list[KnowledgeGraph]) -> Tagger:
    content = atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "tagger")
    index, correction = TermIndex.read(folder / _INDEX, graphs[content["graph"]]), None
    if stored := content.get("correction"):
        arrays = load_file(folder / _TALLIES)
        kinds = {name.partition(".")[0] for name in arrays}
        tallies = {kind: Tally(arrays[f"{kind}.keys"], arrays[f"{kind}.sums"]) for kind in kinds}
        names, never = frozenset(stored["names"]), tuple(stored["never"])
        correction = Correction(tallies, names, never, stored["alone"], stored["together"])
    scout = Scout(
        replace(index, learnt=None),
        content["linker"],
        ConfidenceModels.from_record(content["judges"]),
    )
    namer = Namer(index, content["calibration"])
    return Tagger(task, scout, namer, content["voice"], correction, content["blend"])
