"""Encode examples as rows of tokens."""
