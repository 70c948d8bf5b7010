"""Training a classifier: linear floors, the graph's labels, blends and thresholds."""
