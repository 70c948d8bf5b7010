"""Training in rounds: reading several sets of examples, and finding those of earlier runs."""
