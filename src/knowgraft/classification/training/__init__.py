"""Training a classifier: its baselines, its network, their blend and its thresholds."""
