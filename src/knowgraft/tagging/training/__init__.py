"""Training a tagger that the graph teaches."""
