"""Saving and loading the tagger's part of a model folder."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from safetensors.numpy import load_file, save_file

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import atomic
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.mapping.index import TermIndex
from knowgraft.network.model_info import ModelInfo
from knowgraft.scoring.encoder import open_encoder
from knowgraft.scoring.linear import LinearModel
from knowgraft.tagging.id_assignment import IdAssigner
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.lexicon.count_table import CountTable
from knowgraft.tagging.lexicon.span_model import Lexicon
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.tagging import Tagging

FOLDER, MANIFEST, _COUNTS, _INDEX = "tagger", "tagger.json", "experience.safetensors", "lookup"
_ENCODER = "encoder"
FORMAT_VERSION = 1


def write(folder: Path, tagger: Tagger, info: ModelInfo) -> None:
    tagger.id_assigner.index.write(folder / _INDEX)
    content = {
        "graph": info.graph_number(tagger.graph),
        "linker": tagger.finder.linker,
        "judges": tagger.finder.models.record(),
        "voice": tagger.source,
        "blend": tagger.blend.to_dict(),
        "calibration": tagger.id_assigner.calibration.to_dict(),
        "cue_files": tagger.cue_files,
        "statuses": {name: model.to_dict() for name, model in tagger.status_models.items()},
    }
    if encoder := tagger.finder.encoder:
        content["encoder"] = encoder.identity
        content["conventions"] = encoder.config._asdict()
        encoder.write(folder / _ENCODER)
        with suppress(KnowgraftError):  # one that cannot be exported runs with torch
            encoder.write_onnx(folder / _ENCODER, int8=True)
    if lexicon := tagger.lexicon:
        arrays = {
            f"{kind}.{part}": array
            for kind, table in lexicon.counts.items()
            for part, array in table._asdict().items()
        }
        save_file(arrays, folder / _COUNTS)
        content["correction"] = {
            "names": sorted(lexicon.names),
            "alone": lexicon.span_model.to_dict(),
            "together": lexicon.context_model.to_dict(),
        }
    atomic.write_manifest(folder / MANIFEST, FORMAT_VERSION, content)


def read(folder: Path, info: ModelInfo) -> Tagger:
    task, graphs = info.task, info.graphs
    assert isinstance(task, Tagging)
    content = atomic.read_manifest(folder / MANIFEST, FORMAT_VERSION, "tagger")
    index, lexicon = TermIndex.read(folder / _INDEX, graphs[content["graph"]]), None
    if record := content.get("correction"):
        arrays = load_file(folder / _COUNTS)
        kinds = {name.partition(".")[0] for name in arrays}
        counts = {
            kind: CountTable(arrays[f"{kind}.keys"], arrays[f"{kind}.sums"]) for kind in kinds
        }
        models = map(LinearModel.from_dict, (record["alone"], record["together"]))
        lexicon = Lexicon(counts, frozenset(record["names"]), *models)
    encoder = None
    if identity := content.get("encoder"):
        path = str(folder.absolute() / _ENCODER)
        encoder = open_encoder(path, identity, config=content["conventions"])
    finder = CandidateFinder(
        replace(index, learnt=None),
        content["linker"],
        ConfidenceModels.from_record(content["judges"]),
        encoder,
    )
    id_assigner = IdAssigner(index, LinearModel.from_dict(content["calibration"]))
    blend = LinearModel.from_dict(content["blend"])
    statuses = {name: LinearModel.from_dict(w) for name, w in content.get("statuses", {}).items()}
    return Tagger(
        task,
        finder,
        id_assigner,
        content["voice"],
        lexicon,
        blend,
        status_models=statuses,
        cue_files=content.get("cue_files", ()),
    )


def learnt_counts(tagger: Tagger) -> dict[str, int]:
    """Count, for the model card, the names that the folder holds from the training texts."""
    if (lexicon := tagger.lexicon) is None:
        return {}
    return {
        "Names learnt from the labels": len(lexicon.names),
        "Names learnt with an id": len(tagger.id_assigner.index.learnt_names),
    }
