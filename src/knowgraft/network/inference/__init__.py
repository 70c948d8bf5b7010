"""From raw text to predictions. Only `torch_runner` imports torch."""
