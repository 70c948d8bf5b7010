"""Turn tokens, mentions and sub-graphs into batches of arrays: KELM's UKET graph."""
