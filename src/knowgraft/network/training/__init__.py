"""From data and graphs to a trained model."""
