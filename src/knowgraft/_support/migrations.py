"""Translating the manifests of older folders into today's explicit settings.

Each function takes the JSON that was read from a folder, and returns it in the form that today's
code writes. The folder itself is never changed, and its reader need not know how old it is.
"""

from typing import Any

Manifest = dict[str, Any]

_UNRECORDED_TASK_FIELDS: dict[str, Manifest] = {
    "tagging": {"layers": 0, "passages": False, "typed": True},
    "classification": {"windows": False},
    "multilabel": {"windows": False},
    "multiresponse": {"chooses": False, "tunes": False},
}
_UNRECORDED_GRAFT_OPTIONS: dict[str, Manifest] = {
    "tdlr": {
        "mask": "normalised",
        "place": "first",
        "special": False,
        "strength": 1.0,
        "gain": 1.0,
        "bound": 0.0,
    }
}

# Formats 1 and 2 name the linking rules by a revision number. These are fields of `LinkRules`.
_LINK_RULES_2: Manifest = {
    "strict_definitions": True,
    "cleans_text": False,
    "script_variants": False,
    "prefers_same_case": False,
    "shared_dictionaries": False,
}
_LINK_RULES_1 = _LINK_RULES_2 | {
    "respellings": False,
    "short_form_first": False,
    "unknown_long_forms": False,
}
_LINK_RULES: dict[int, Manifest] = {1: _LINK_RULES_1, 2: _LINK_RULES_2, 3: {}}

# They name a run's rules by a revision number too. These are fields of `TrainingRules`.
_RUNS_3: Manifest = {
    "link_rules": _LINK_RULES[2],
    "implied_options": {"language": "en"},
    "encoder_by_language": False,
    "quantises_encoder": False,
    "frozen_tagger": True,
    "mends_spelling": False,
    "weighs_windows": False,
    "blends_large_data": False,
    "graft_defaults": {"graft": {"arbiter": False}, "knowbert": {"threshold": -1.0}},
}
_RUNS_2 = _RUNS_3 | {
    "graft_defaults": _RUNS_3["graft_defaults"] | _UNRECORDED_GRAFT_OPTIONS,
    "recipe_overrides": {"tdlr-glue": {"tdlr": {"mask": "normalised"}}},
    "implied_options": {"language": "en", "pooling": "mean"},
    "causal_attention": False,
    "reads_encoder_config": False,
    "seeds_stages_by_name": False,
    "tunes_multiresponse": False,
}
_RUNS_1 = _RUNS_2 | {"link_rules": _LINK_RULES[1], "nested_spans": False, "network_only": True}
_TRAINING_RULES = {1: _RUNS_1, 2: _RUNS_2, 3: _RUNS_3}


def migrate_graph(manifest: Manifest) -> Manifest:
    """Migrate graph.json, so that the graph links as it did when it was built."""
    rules = manifest.get("link_rules", 1)
    return manifest | {"link_rules": _LINK_RULES[rules] if isinstance(rules, int) else rules}


def migrate_index(manifest: Manifest) -> Manifest:
    """Migrate lookup.json.

    The word embeddings hold only hashes of stems, so an index must keep its stemmer. The tables of
    names in formats 1 and 2 lack columns. With no graph on record, the names are indexed again.
    """
    old = manifest["ranker"]
    if "order" in old:
        return manifest
    slope, bias = old["calibration"]
    ranker = {
        "order": old["weights"] | {"bias": old["bias"]},
        "confidence": {"log_odds": slope, "bias": bias},
    }
    return {"stemmer": "suffix"} | manifest | {"graph": None, "ranker": ranker}


def migrate_model(manifest: Manifest) -> Manifest:
    """Migrate knowgraft.json. Format 1 holds a network alone, and only the labels of its task."""
    task = _UNRECORDED_TASK_FIELDS.get(manifest["task_name"], {}) | manifest["task"]
    return {"tagger": False, "classifier": False} | manifest | {"task": task}


def migrate_graft(entry: Manifest) -> Manifest:
    """Migrate a graft's entry in config.json, which lacks the options that were added since."""
    return entry | {"options": _UNRECORDED_GRAFT_OPTIONS.get(entry["name"], {}) | entry["options"]}


def migrate_checkpoint(manifest: Manifest) -> Manifest:
    """Migrate checkpoint.json, so that the run goes on under the rules that it began with."""
    rules = manifest.get("rules", 1)
    return manifest | {"rules": _TRAINING_RULES[rules] if isinstance(rules, int) else rules}
