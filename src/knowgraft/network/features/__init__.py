"""Tokens, mentions and sub-graphs, put together as batches of arrays: the paper's UKET graph."""
