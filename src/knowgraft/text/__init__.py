"""Text analysis for every job. Start with `analyzer.Analyzer`, which brings the parts together."""
