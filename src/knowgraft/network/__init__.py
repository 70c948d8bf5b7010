"""The transformers model: an encoder, its grafts and a task's head."""
