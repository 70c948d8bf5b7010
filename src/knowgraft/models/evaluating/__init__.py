"""The HTML report of `evaluate`, and its extra scores for relation models."""
