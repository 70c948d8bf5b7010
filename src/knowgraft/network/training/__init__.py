"""Training a network: its options, data split, stages, loop and checkpoints."""
