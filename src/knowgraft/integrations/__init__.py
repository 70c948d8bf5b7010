"""Adapters for spaCy, scikit-learn, Arrow batches and Ray. Only each adapter imports its tool."""
