"""Relation extraction: find facts in raw text by classifying pairs of linked mentions."""
