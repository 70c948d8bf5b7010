"""The classifier, which blends a network, ridge models and matching against the labels' texts."""
