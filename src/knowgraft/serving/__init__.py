"""Serve a model or a graph over HTTP, with a page for correcting its answers."""
