"""The tagger that training starts from: the approximate linker, or exact matching."""

import os
from collections.abc import Sequence
from dataclasses import replace

from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.linking.approximate.matching import ENCODER_VARIABLE
from knowgraft.linking.confidence import default_models, frozen_models
from knowgraft.mapping.index import TermIndex
from knowgraft.network.training.options import Settings
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.tagging.id_assignment import IdAssigner
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.tagging import Tagging

_MAX_SCORED = 200


def starting_taggers(
    task: Tagging, index: TermIndex, settings: Settings, labelled: Sequence[Example]
) -> list[Tagger]:
    """Return the linker as a tagger, after exact matching if that does better on the labels."""
    name, is_frozen = settings.model.linker, settings.rules.frozen_tagger
    metric = settings.model.metric or "f1"
    models = frozen_models() if is_frozen else default_models()

    def untrained(linker: str) -> Tagger:
        source = os.environ.get(ENCODER_VARIABLE) or settings.model.encoder
        has_encoder = linker == "approximate" and source != "none" and not is_frozen
        encoder = SentenceEncoder(source, precision="int8") if has_encoder else None
        return Tagger(task, CandidateFinder(index, linker, models, encoder), IdAssigner(index))

    def score(tagger: Tagger) -> float:
        examples = labelled[:: len(labelled) // _MAX_SCORED + 1]
        scores = replace(task, typed=False).score(examples, tagger(examples))
        return scores[metric if metric in scores else "f1"]

    linker = untrained(name or "approximate")
    if name or is_frozen or not labelled:
        return [linker]
    exact = untrained("exact")
    if (of_exact := score(exact)) <= (of_linker := score(linker)):
        return [linker]
    log.info(
        f"On the labels, exact matching scores {of_exact:.1f} and the approximate linker "
        f"{of_linker:.1f}, so a tagger is trained from each and the better one is kept."
    )
    return [exact, linker]
